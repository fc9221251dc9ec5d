import groovy.json.JsonOutput
import groovy.json.JsonSlurperClassic
import java.nio.file.Files
import org.codehaus.groovy.control.CompilerConfiguration

/** What a call such as choice(...) or usernamePassword(...) evaluates to. */
class Symbol implements Serializable {
    static final List NAMES = [
        'buildDiscarder', 'choice', 'cron', 'disableConcurrentBuilds', 'file', 'legacySCM', 'logRotator', 'modernSCM', 'parameters',
        'pipelineTriggers', 'pollSCM', 'string', 'usernamePassword',
    ]
    String name
    Object arguments
}

/** The base of a Jenkinsfile and of each file in vars. */
abstract class PipelineScript extends Script {
    static Build build

    def methodMissing(String name, args) {
        if (build.library[name]) return build.library[name].call(*args)
        if (name in Symbol.NAMES) return new Symbol(name: name, arguments: args ? args[0] : null)
        if (!Steps.declaredMethods.any { it.name == name }) throw new HarnessViolation("unknown step ${name}")
        return build.steps."$name"(*Sandbox.saved(args))
    }

    def propertyMissing(String name) {
        if (!(build.library + build.globals).containsKey(name)) throw new HarnessViolation("unknown global ${name}")
        return (build.library + build.globals)[name]
    }
}

class Environment {
    Build owner

    def propertyMissing(String name) { owner.environment()[name] }

    /** What a build sets so outlasts every block, and later builds can read it. */
    def propertyMissing(String name, value) { owner.record.variables[name] = value.toString() }
}

/** What currentBuild and its previousBuild offer. */
class RunWrapper implements Serializable {
    File builds
    int number
    String description, startedBy, startedUpstreamBy

    String getCurrentResult() { PipelineScript.build.record.result }

    RunWrapper getPreviousBuild() { new File(builds, "${number - 1}/record.json").exists() ? new RunWrapper(builds: builds, number: number - 1) : null }

    Map getBuildVariables() { new JsonSlurperClassic().parse(new File(builds, "${number}/record.json")).variables }

    List getBuildCauses() {
        Closure person = { String id -> [_class: 'hudson.model.Cause$UserIdCause', userId: id] }
        Closure upstream = { Map cause -> [_class: 'hudson.model.Cause$UpstreamCause', upstreamCauses: [cause]] }
        if (startedUpstreamBy) return [upstream(upstream(person(startedUpstreamBy)))]
        return [startedBy ? person(startedBy) : [_class: 'hudson.triggers.TimerTrigger$TimerTriggerCause']]
    }
}

/** One build of a job. Usage: Build SCENARIO.json. It prints the log, and writes record.json into the build's folder. */
class Build {
    Map scenario, variables, deadline
    File home, records, folder
    int agents, bound
    Map library = [:], parameters = [:]
    Map record = [result: 'SUCCESS', stages: [], commands: [], inputs: [], variables: [:]]
    Steps steps = new Steps(build: this)
    Sandbox sandbox = new Sandbox()
    Map globals = [scm: new Symbol(name: 'scm'), env: new Environment(owner: this), params: parameters.asImmutable()]

    static void main(String[] args) {
        Map scenario = new JsonSlurperClassic().parse(new File(args[0]), 'UTF-8')
        def build = new Build(scenario: scenario, home: new File(scenario.home), records: new File(scenario.home, "builds/${scenario.number}"))
        build.variables = [JOB_NAME: 'infra/deploy'] + scenario.env + [BUILD_NUMBER: scenario.number.toString()]
        build.variables.BUILD_URL = "http://127.0.0.1/job/infra/job/deploy/${scenario.number}/".toString()
        build.globals.currentBuild = new RunWrapper(builds: build.records.parentFile, number: scenario.number, startedBy: scenario.started_by, startedUpstreamBy: scenario.started_upstream_by)
        PipelineScript.build = build
        build.run()
    }

    void run() {
        records.mkdirs()
        try {
            compile(new File(scenario.repository, 'Jenkinsfile')).run()
        } catch (FlowInterruptedException ignored) {
            record.result = 'ABORTED'
        } catch (AbortException failure) {
            println "ERROR: ${failure.message}"
            record.result = 'FAILURE'
        }
        new File(records, 'record.json').text = JsonOutput.toJson(record + [description: globals.currentBuild.description, agents: agents])
    }

    Map environment() { record.variables + variables }

    Script compile(File source) {
        def configuration = new CompilerConfiguration(scriptBaseClass: PipelineScript.name, sourceEncoding: 'UTF-8')
        return new GroovyShell(Build.classLoader, configuration.addCompilationCustomizers(sandbox)).parse(source.getText('UTF-8'), source.name)
    }

    void loadLibrary(Map retriever) {
        String repository = retriever.scm instanceof Map ? retriever.scm.remote : scenario.repository
        def root = new File(repository, retriever.libraryPath)
        if (Files.walk(root.toPath()).toArray().any { Files.isSymbolicLink(it) }) throw new HarnessViolation('a library may hold no symbolic link')
        def sources = new File(root, 'vars').listFiles().findAll { it.name.endsWith('.groovy') }
        sandbox.libraryNames = sources.collect { it.name - '.groovy' }
        sources.each { library[it.name - '.groovy'] = compile(it) }
    }

    /** A build that was given no value, as the first one is, gets the default. */
    void define(Symbol definition) {
        Map declared = definition.arguments
        String value = scenario.parameters.get(declared.name, definition.name == 'choice' ? declared.choices[0] : declared.defaultValue)
        parameters[declared.name] = value
        // The copy in the environment is expanded.
        variables += [(declared.name): value.replaceAll(/\$(\w+)/) { reference, name -> variables[name] ?: reference }]
    }

    static Process start(List command, File folder, Map variables) {
        def builder = new ProcessBuilder(command*.toString()).directory(folder).inheritIO()
        builder.environment().clear()
        variables.each { name, value -> builder.environment()[name] = value.toString() }
        return builder.start()
    }

    static int execute(List command, File folder, Map variables) { start(command, folder, variables).waitFor() }
}
