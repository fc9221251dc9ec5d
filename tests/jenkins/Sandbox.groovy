import groovy.json.JsonOutput
import org.codehaus.groovy.ast.*
import org.codehaus.groovy.ast.expr.*
import org.codehaus.groovy.ast.stmt.*
import org.codehaus.groovy.classgen.GeneratorContext
import org.codehaus.groovy.control.*
import org.codehaus.groovy.control.customizers.CompilationCustomizer

@interface NonCPS {}

class HarnessViolation extends Error {
    HarnessViolation(String message) { super(message) }
}

/**
 * Holds pipeline code to a subset of what Jenkins's sandbox and CPS engine accept.
 * It is stricter than Jenkins: a call is refused unless it is listed, and every variable must be serializable.
 */
class Sandbox extends CompilationCustomizer {
    // Each is in script-security's generic whitelist for the receivers that the steps use it on.
    static final List METHODS = [
        'collect', 'collectEntries', 'contains', 'containsKey', 'each', 'findAll', 'join', 'keySet', 'parseText',
        'size', 'subMap', 'toJson', 'toLowerCase', 'toString', 'tokenize', 'call', 'replace', 'replaceFirst',
        // Whitelisted in RunWrapper.
        'getBuildCauses',
        // The library's own, which a test calls from a Jenkinsfile, before the library is loaded.
        'isReserved',
    ]
    static final List CONSTRUCTORS = ['groovy.json.JsonSlurper']

    List libraryNames = []

    Sandbox() {
        super(CompilePhase.CANONICALIZATION)
        JsonOutput.metaClass.static.toJson = { List list -> throw new HarnessViolation('the sandbox rejects toJson(List)') }
    }

    @Override
    void call(SourceUnit unit, GeneratorContext context, ClassNode type) {
        type.methods.findAll { it.name != 'main' }.each { MethodNode method ->
            method.code.visit(new Inspector(file: unit.name, type: type, libraryNames: libraryNames, nonCps: isNonCps(method)))
        }
    }

    static boolean isNonCps(MethodNode method) { method.annotations.any { it.classNode.name == 'NonCPS' } }

    /** Jenkins saves every variable at every step. */
    static Object saved(Object value) {
        try {
            new Saver().writeObject(value)
        } catch (NotSerializableException problem) {
            throw new HarnessViolation("not serializable across a step: ${problem.message}")
        }
        return value
    }
}

@groovy.transform.CompileStatic
class Saver extends ObjectOutputStream {
    Saver() {
        super(new ByteArrayOutputStream())
        enableReplaceObject(true)
    }

    // The CPS engine makes closures serializable.
    @Override
    protected Object replaceObject(Object value) { value instanceof Closure ? 'closure' : value }
}

class Inspector extends CodeVisitorSupport {
    String file
    ClassNode type
    List libraryNames
    boolean nonCps

    void refuse(ASTNode node, String what) { throw new HarnessViolation("${file}:${node.lineNumber}: ${what}") }

    @Override
    void visitConstructorCallExpression(ConstructorCallExpression call) {
        if (!(call.type.name in Sandbox.CONSTRUCTORS)) refuse(call, "the sandbox rejects new ${call.type.name}")
        super.visitConstructorCallExpression(call)
    }

    @Override
    void visitMethodCallExpression(MethodCallExpression call) {
        String name = call.methodAsString
        boolean ours = call.implicitThis || call.objectExpression.text in libraryNames
        if (!ours && !(name in Sandbox.METHODS)) refuse(call, "${name}() is not known to work in the sandbox")
        if (ours && nonCps && !type.getMethods(name).any { Sandbox.isNonCps(it) }) refuse(call, "@NonCPS code calls ${name}()")
        super.visitMethodCallExpression(call)
    }

    @Override
    void visitForLoop(ForStatement loop) {
        if (loop.variable != ForStatement.FOR_LOOP_DUMMY) refuse(loop, 'the iterator of for-in may not be serializable')
        super.visitForLoop(loop)
    }

    @Override
    void visitBinaryExpression(BinaryExpression expression) {
        super.visitBinaryExpression(expression)
        if (expression.operation.text == '=~') refuse(expression, 'a Matcher is not serializable')
        if (!nonCps && expression.operation.text in ['=', '+='] && !(expression.rightExpression instanceof EmptyExpression)) {
            def value = new CastExpression(ClassHelper.OBJECT_TYPE, expression.rightExpression)
            expression.rightExpression = new StaticMethodCallExpression(ClassHelper.make(Sandbox), 'saved', new ArgumentListExpression(value))
        }
    }
}
