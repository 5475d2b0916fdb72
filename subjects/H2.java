import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;

/**
 * The H2 database, in memory: fills and indexes two tables, then updates, joins and groups them.
 */
final class H2 implements Job {
    private List<String> script;

    @Override
    public void prepare(Path inputs, long seed) throws IOException {
        script = Files.readAllLines(inputs.resolve("orders.sql"));
    }

    @Override
    public long round() throws SQLException {
        long sum = 0;
        try (Connection connection = DriverManager.getConnection("jdbc:h2:mem:");
             Statement statement = connection.createStatement()) {
            for (String line : script) {
                if (statement.execute(line)) {
                    for (ResultSet rows = statement.getResultSet(); rows.next();) {
                        sum += rows.getLong(1);
                    }
                }
            }
        }
        return sum;
    }
}
