import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.xml.transform.Templates;
import javax.xml.transform.TransformerException;
import javax.xml.transform.TransformerFactory;
import javax.xml.transform.stream.StreamResult;
import javax.xml.transform.stream.StreamSource;

/** Apache Xalan's interpreter, grouping and sorting a generated catalogue into HTML. */
final class Xalan implements Job {
    private Templates stylesheet;
    private String document;

    @Override
    public void prepare(Path inputs, long seed) throws IOException, TransformerException {
        var factory = TransformerFactory.newInstance(
            "org.apache.xalan.processor.TransformerFactoryImpl", null);
        stylesheet =
            factory.newTemplates(new StreamSource(inputs.resolve("catalogue.xsl").toFile()));
        document = Files.readString(inputs.resolve("catalogue.xml"));
    }

    @Override
    public long round() throws TransformerException {
        var html = new StringWriter();
        stylesheet.newTransformer().transform(new StreamSource(new StringReader(document)),
                                              new StreamResult(html));
        return html.toString().hashCode();
    }
}
