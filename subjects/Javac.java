import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import javax.tools.FileObject;
import javax.tools.ForwardingJavaFileManager;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.StandardJavaFileManager;
import javax.tools.ToolProvider;

/** The JDK's compiler, on generated sources. The class files stay in memory. */
final class Javac implements Job {
    private final JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
    private final StandardJavaFileManager files = compiler.getStandardFileManager(null, null, null);
    private final ByteArrayOutputStream classes = new ByteArrayOutputStream();
    private Iterable<? extends JavaFileObject> sources;

    @Override
    public void prepare(Path inputs, long seed) throws IOException {
        try (Stream<Path> paths = Files.list(inputs.resolve("sources"))) {
            sources = files.getJavaFileObjects(paths.sorted().toArray(Path[] ::new));
        }
    }

    private final class InMemory extends ForwardingJavaFileManager<JavaFileManager> {
        InMemory() {
            super(files);
        }

        @Override
        public JavaFileObject getJavaFileForOutput(Location location, String name,
                                                   JavaFileObject.Kind kind, FileObject sibling) {
            return new SimpleJavaFileObject(URI.create("memory:/" + name), kind) {
                @Override
                public OutputStream openOutputStream() {
                    return classes;
                }
            };
        }
    }

    @Override
    public long round() {
        classes.reset();
        List<String> options = List.of("-proc:none", "-classpath", "");
        if (!compiler.getTask(null, new InMemory(), null, options, null, sources).call()) {
            throw new IllegalStateException("the generated sources do not compile");
        }
        return classes.size();
    }
}
