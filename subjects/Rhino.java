import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.mozilla.javascript.Context;
import org.mozilla.javascript.Function;
import org.mozilla.javascript.Scriptable;

/** Mozilla Rhino's interpreter, on a script of objects, arrays, closures and strings. */
final class Rhino implements Job {
    private Context context;
    private Scriptable scope;

    @Override
    public void prepare(Path inputs, long seed) throws IOException {
        context = Context.enter();
        context.setOptimizationLevel(-1);
        scope = context.initStandardObjects();
        scope.put("seed", scope, (int)(seed & 0xffff));
        context.evaluateString(scope, Files.readString(inputs.resolve("accounts.js")),
                               "accounts.js", 1, null);
    }

    @Override
    public long round() {
        var round = (Function)scope.get("round", scope);
        return (long)Context.toNumber(round.call(context, scope, scope, new Object[0]));
    }
}
