import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;

/** Inputs FOLDER SEED writes what javac, H2 and Xalan read. Random is the same on every JDK. */
public final class Inputs {
    private static final int CLASSES = 12;
    private static final int METHODS = 12;

    /** %1$d is the method's number, %2$d another class's, and %3$d a constant. */
    private static final String[] BODIES = {
        "Map<String, List<Integer>> groups = new HashMap<>();\n"
            + "for (int i = 0; i < n; i++) {\n"
            + "groups.computeIfAbsent(name + i %% %3$d, key -> new ArrayList<>()).add(i);\n}\n"
            + "return groups.size() + new Unit%2$d<String>().step0(n - 1);",
        "return items.stream().map(Object::toString).filter(text -> text.length() > %3$d)\n"
            + ".mapToInt(String::length).sum();",
        "int sum = %3$d;\nwhile (n-- > 0) {\nswitch (n %% 4) {\ncase 0: sum += n * %1$d; break;\n"
            + "case 1: sum ^= sum << 3; break;\ndefault: sum -= name.charAt(n %% 2);\n}\n}\n"
            + "return sum;",
        "try {\nreturn Integer.parseInt(name + n) + new Unit%2$d<T>().step1(%3$d);\n"
            + "} catch (NumberFormatException | IllegalStateException error) {\n"
            + "throw new IllegalArgumentException(\"step %1$d of \" + name, error);\n"
            + "} finally {\nitems.clear();\n}",
        "items.sort(new Comparator<T>() {\npublic int compare(T left, T right) {\n"
            + "return left.compareTo(right) * %3$d;\n}\n});\nreturn items.isEmpty() ? n : %1$d;",
    };

    private final Random random;

    private Inputs(long seed) {
        random = new Random(seed);
    }

    public static void main(String[] arguments) throws IOException {
        Path folder = Path.of(arguments[0]);
        var inputs = new Inputs(Long.parseLong(arguments[1]));
        Files.createDirectories(folder.resolve("sources"));
        for (int unit = 0; unit < CLASSES; unit++) {
            Files.writeString(folder.resolve("sources/Unit" + unit + ".java"), inputs.source(unit));
        }
        Files.writeString(folder.resolve("orders.sql"), inputs.script());
        Files.writeString(folder.resolve("catalogue.xml"), inputs.catalogue());
    }

    private String source(int unit) {
        var text = new StringBuilder("import java.util.*;\n\nclass Unit" + unit +
                                     "<T extends Comparable<T>> {\nString name = \"" + word() +
                                     "\";\nfinal List<T> items = new ArrayList<>();\n");
        for (int method = 0; method < METHODS; method++) {
            String body = BODIES[random.nextInt(BODIES.length)];
            text.append("\nint step" + method + "(int n) {\n")
                .append(body.formatted(method, random.nextInt(CLASSES), 1 + random.nextInt(99)))
                .append("\n}\n");
        }
        return text + "}\n";
    }

    private String script() {
        int customers = 2000;
        int orders = 10_000;
        var text = new StringBuilder();
        text.append("CREATE TABLE customers(id INT PRIMARY KEY, name VARCHAR, town INT)\n")
            .append("CREATE TABLE orders(id INT PRIMARY KEY, customer INT, amount INT)\n")
            .append("CREATE INDEX by_customer ON orders(customer)\n")
            .append("INSERT INTO customers SELECT X, CONCAT('%s', X), MOD(X * %d, 97)".formatted(
                word(), 1 + random.nextInt(96)))
            .append(" FROM SYSTEM_RANGE(0, %d)\n".formatted(customers - 1))
            .append("INSERT INTO orders SELECT X, MOD(X * 7919, %d), MOD(X * %d, 1009)".formatted(
                customers, 1 + random.nextInt(1000)))
            .append(" FROM SYSTEM_RANGE(0, %d)\n".formatted(orders - 1));
        for (int step = 0; step < 1000; step++) {
            int customer = random.nextInt(customers);
            text.append("UPDATE orders SET amount = amount + %d WHERE customer = %d\n".formatted(
                random.nextInt(50), customer));
            text.append(
                "SELECT SUM(amount) FROM orders WHERE customer BETWEEN %d AND %d\n".formatted(
                    customer, customer + 5));
            if (step % 250 == 0) {
                text.append("SELECT SUM(amount) FROM orders JOIN customers ON customer = "
                            + "customers.id GROUP BY town ORDER BY 1\n")
                    .append("DELETE FROM orders WHERE MOD(id, 50) = %d\n".formatted(
                        random.nextInt(50)));
            }
        }
        return text.toString();
    }

    private String catalogue() {
        var text = new StringBuilder("<catalogue>\n");
        for (int book = 0; book < 2000; book++) {
            text.append("<book id='%d' year='%d' price='%d'><title>%s %s</title>".formatted(
                            book, 1900 + random.nextInt(120), random.nextInt(90), word(), word()))
                .append("<author>author %d</author>\n".formatted(random.nextInt(200)));
            for (int chapters = 2 + random.nextInt(6); chapters > 0; chapters--) {
                text.append("<chapter pages='%d'> %s  %s </chapter>\n".formatted(random.nextInt(40),
                                                                                 word(), word()));
            }
            text.append("</book>\n");
        }
        return text + "</catalogue>\n";
    }

    private String word() {
        var word = new StringBuilder();
        for (int length = 3 + random.nextInt(7); length > 0; length--) {
            word.append((char)('a' + random.nextInt(26)));
        }
        return word.toString();
    }
}
