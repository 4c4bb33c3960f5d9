import com.sun.source.tree.*;
import com.sun.source.util.JavacTask;
import java.nio.file.*;
import java.util.*;
import java.util.stream.*;
import javax.lang.model.element.Modifier;
import javax.tools.*;

/** What each Java file under the working folder defines, by javac. See oracle.py for the format. */
public class ReadJava {
    public static void main(String[] args) throws Exception {
        JavaCompiler compiler = ToolProvider.getSystemJavaCompiler();
        StandardJavaFileManager manager = compiler.getStandardFileManager(null, null, null);
        List<String> entries = new ArrayList<>();
        for (Path file : Files.walk(Path.of("")).filter(path -> path.toString().endsWith(".java")).toList()) {
            JavacTask task = (JavacTask) compiler.getTask(null, manager, problem -> {}, null, null, manager.getJavaFileObjects(file));
            List<String> found = new ArrayList<>();
            task.parse().forEach(unit -> unit.getTypeDecls().forEach(member -> read(member, "", found)));
            entries.add(quote(file.toString().replace('\\', '/')) + ":{\"definitions\":" + found + ",\"links\":[]}");
        }
        System.out.println("{" + String.join(",", entries) + "}");
    }

    static void read(Tree tree, String owner, List<String> found) {
        if (tree instanceof ClassTree type) {
            List<String> bases = Stream.concat(Stream.ofNullable(type.getExtendsClause()), type.getImplementsClause().stream())
                .map(base -> quote(base.toString().replaceAll("<.*", "").replaceAll(".*\\.", ""))).toList();
            found.add(entry(type.getSimpleName(), "", type.getKind() == Tree.Kind.CLASS ? "class" : "type", "bases", bases));
            type.getMembers().forEach(member -> read(member, type.getSimpleName().toString(), found));
        } else if (tree instanceof MethodTree method && method.getReturnType() != null) {
            List<String> params = method.getParameters().stream()
                .map(param -> "[" + quote(param.getName()) + "," + param.toString().contains("...") + "]").toList();
            found.add(entry(method.getName(), owner, "method", "params", params));
        } else if (tree instanceof VariableTree field) {
            Object value = field.getInitializer() instanceof LiteralTree literal ? literal.getValue() : null;
            String written = value == null ? null : quote(value instanceof String ? quote(value) : value);
            boolean constant = field.getModifiers().getFlags().containsAll(List.of(Modifier.STATIC, Modifier.FINAL));
            found.add(entry(field.getName(), owner, constant ? "constant" : "field", "value", written));
        }
    }

    static String entry(Object name, String owner, String kind, String key, Object value) {
        return "{\"name\":%s,\"owner\":%s,\"kind\":\"%s\",\"%s\":%s}".formatted(quote(name), quote(owner), kind, key, value);
    }

    static String quote(Object text) {
        return text.toString().chars()
            .mapToObj(c -> c < 32 || c > 126 || c == '"' || c == '\\' ? "\\u%04x".formatted(c) : String.valueOf((char) c))
            .collect(Collectors.joining("", "\"", "\""));
    }
}
