import java.nio.file.Files
import java.util.concurrent.TimeUnit

class AbortException extends IOException {
    AbortException(String message) { super(message) }
}

class FlowInterruptedException extends InterruptedException {}

/** The steps that the declarative pipeline and git plugins bring. A step or a parameter that is not here is a violation. */
class Steps {
    Build build

    private static Map only(Map given, List names) {
        def unknown = given.keySet() - names
        if (unknown) throw new HarnessViolation("unknown step parameters ${unknown}")
        return given
    }

    private File folder() {
        if (!build.folder) throw new HarnessViolation('a step that needs a workspace ran with no agent')
        return build.folder
    }

    private Object scoped(File folder, Map variables, Closure body) {
        def (outerFolder, outerVariables) = [build.folder, build.variables]
        build.folder = folder
        build.variables = (outerVariables + variables).findAll { it.value != '' }
        try {
            return body()
        } finally {
            build.folder = outerFolder
            build.variables = outerVariables
        }
    }

    private List<File> matching(String pattern) {
        def root = folder().toPath()
        def matcher = root.fileSystem.getPathMatcher("glob:${pattern}")
        def found = Files.walk(root).toArray().findAll { Files.isRegularFile(it) && matcher.matches(root.relativize(it)) }
        if (!found) throw new AbortException("No files match ${pattern}")
        return found*.toFile()
    }

    private static void copy(List<File> files, File from, File to) {
        files.each { File file ->
            def target = to.toPath().resolve(from.toPath().relativize(file.toPath()))
            Files.createDirectories(target.parent)
            Files.deleteIfExists(target)
            Files.copy(file.toPath(), target)
        }
    }

    void library(Map given) {
        only(given, ['identifier', 'retriever'])
        build.loadLibrary(given.retriever.arguments)
    }

    /** Every use is another agent, with an empty workspace, unless the scenario or the label names one. */
    def node(String label, Closure body) {
        build.agents++
        String name = label ?: build.scenario.agent ?: "agent-${build.agents}-of-build-${build.scenario.number}"
        def workspace = new File(build.home, "${name}/work space")
        workspace.mkdirs()
        return scoped(workspace, [NODE_NAME: name, WORKSPACE: workspace.path, HOME: workspace.parent], body)
    }

    def stage(String name, Closure body) {
        build.record.stages << name
        return body()
    }

    def dir(String path, Closure body) { scoped(new File(folder(), path), [:], body) }

    String pwd() { folder().path }

    void deleteDir() { Build.execute(['rm', '-rf', folder().path], build.home, build.scenario.env) }

    def withEnv(List settings, Closure body) {
        scoped(build.folder, settings.collectEntries { it.toString().split('=', 2).toList() }, body)
    }

    def withCredentials(List bindings, Closure body) {
        Map variables = [:]
        bindings.each { Symbol binding ->
            Map stored = build.scenario.credentials[binding.arguments.credentialsId]
            if (!stored) throw new AbortException("Could not find credentials entry with ID '${binding.arguments.credentialsId}'")
            binding.arguments.findAll { it.key != 'credentialsId' }.each { role, name -> variables[name] = stored[role] }
        }
        build.bound += variables.size()
        try {
            return scoped(folder(), variables, body)
        } finally {
            build.bound -= variables.size()
        }
    }

    void sh(String script) {
        folder().mkdirs()
        new File("${folder()}@tmp").mkdirs()
        build.record.commands << [script: script, credentials: build.bound > 0, timeout: build.deadline]
        Process shell = Build.start(['sh', '-xe', '-c', script], folder(), build.environment())
        while (!shell.waitFor(50, TimeUnit.MILLISECONDS)) {
            if (build.scenario.abort_at && new File(build.scenario.abort_at).delete()) abort(shell)
        }
        if (shell.exitValue() != 0) throw new AbortException("script returned exit code ${shell.exitValue()}")
    }

    /** Jenkins signals the step's processes, and does not wait for them. */
    private static void abort(Process shell) {
        shell.descendants().toArray().toList().reverse().each { Build.execute(['kill', it.pid()], null, System.getenv()) }
        shell.destroy()
        throw new FlowInterruptedException()
    }

    Map checkout(Symbol scm) {
        deleteDir()
        folder().mkdirs()
        assert Build.execute(['git', 'clone', '-q', build.scenario.repository, '.'], folder(), build.variables) == 0
        def ask = { List words -> (['git', 'rev-parse'] + words).execute(null as List, folder()).text.trim() }
        return [GIT_COMMIT: ask(['HEAD']), GIT_BRANCH: 'origin/' + ask(['--abbrev-ref', 'HEAD'])]
    }

    void stash(Map given) {
        copy(matching(only(given, ['name', 'includes']).includes), folder(), new File(build.records, "stashes/${given.name}"))
    }

    void unstash(String name) {
        def stash = new File(build.records, "stashes/${name}")
        if (!stash.exists()) throw new AbortException("No such saved stash '${name}'")
        copy(stash.listFiles().toList(), stash, folder())
    }

    void archiveArtifacts(Map given) { copy(matching(only(given, ['artifacts']).artifacts), folder(), new File(build.records, 'archive')) }

    void writeFile(Map given) {
        def file = new File(folder(), only(given, ['file', 'text', 'encoding']).file)
        file.parentFile.mkdirs()
        file.write(given.text, given.encoding)
    }

    String readFile(Map given) { new File(folder(), only(given, ['file', 'encoding']).file).getText(given.encoding) }

    boolean fileExists(String path) { new File(folder(), path).exists() }

    void echo(String message) { println message }

    void error(String message) { throw new AbortException(message) }

    void unstable(String message) {
        println "WARNING: ${message}"
        build.record.result = 'UNSTABLE'
    }

    def timeout(Map given, Closure body) {
        build.deadline = only(given, ['time', 'unit'])
        try {
            return body()
        } finally {
            build.deadline = null
        }
    }

    /** With submitterParameter as its one value, the step returns the user's id bare. */
    def input(Map given) {
        only(given, ['id', 'message', 'ok', 'submitter', 'submitterParameter'])
        build.record.inputs << given + [timeout: build.deadline, agent: build.folder != null, credentials: build.bound > 0]
        if (build.scenario.meanwhile) {
            assert Build.execute(['sh', '-ec', build.scenario.meanwhile], build.records, build.scenario.env) == 0
        }
        String answer = build.scenario.answer
        if (answer == 'timeout' && !build.deadline) throw new HarnessViolation('input would wait for ever')
        if (answer != 'approve') throw new FlowInterruptedException()
        List approvers = build.scenario.approvers
        return given.submitterParameter ? approvers[Math.min(build.record.inputs.size(), approvers.size()) - 1] : null
    }

    void properties(List<Symbol> given) {
        build.record.properties = given*.name
        given.find { it.name == 'parameters' }?.arguments?.each { build.define(it) }
        build.record.triggers = given.find { it.name == 'pipelineTriggers' }?.arguments*.arguments
    }

    void pipeline(Closure body) { new Declarative(build: build).run(body) }
}
