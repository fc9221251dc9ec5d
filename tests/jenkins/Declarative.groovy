/** One block of a declarative pipeline: it collects the directives that it allows, and refuses the rest. */
class Section {
    List allowed
    List<List> calls = []

    static Section of(Closure body, List allowed) {
        def section = new Section(allowed: allowed)
        body.delegate = section
        body.resolveStrategy = Closure.DELEGATE_FIRST
        body()
        return section
    }

    def methodMissing(String name, args) {
        if (!(name in allowed)) throw new HarnessViolation("a declarative block has ${name}, and allows only ${allowed}")
        calls << [name, args.toList()]
    }

    def propertyMissing(String name) {
        if (name in ['any', 'none']) return name
        throw new MissingPropertyException(name, Section)
    }

    def first(String name) { calls.find { it[0] == name }?.getAt(1)?.getAt(0) }
}

class Declarative {
    Build build

    void run(Closure body) {
        def pipeline = Section.of(body, ['agent', 'options', 'parameters', 'stages'])
        if (!pipeline.first('agent')) throw new HarnessViolation('a pipeline needs an agent section')
        def options = Section.of(pipeline.first('options') ?: {}, ['skipDefaultCheckout', 'disableConcurrentBuilds', 'disableRestartFromStage'])
        build.record.properties = options.calls*.getAt(0)
        Section.of(pipeline.first('parameters') ?: {}, ['choice', 'string']).calls.each { name, args ->
            build.define(new Symbol(name: name, arguments: args[0]))
        }
        onAgent(pipeline.first('agent')) {
            Section.of(pipeline.first('stages'), ['stage']).calls.each { name, args -> runStage(args[0], args[1]) }
        }
    }

    void runStage(String name, Closure body) {
        def stage = Section.of(body, ['agent', 'when', 'steps'])
        def when = Section.of(stage.first('when') ?: {}, ['beforeAgent', 'expression'])
        Closure wanted = when.first('expression') ?: { true }
        if (when.first('beforeAgent') && !wanted()) return
        onAgent(stage.first('agent')) {
            if (wanted()) {
                build.steps.stage(name) { Section.of(stage.first('steps'), ['script']).calls.each { step, args -> runScript(args[0]) } }
            }
        }
    }

    // The blocks around a script have delegates that would refuse its steps.
    private void runScript(Closure script) { script.rehydrate(script.thisObject, script.thisObject, script.thisObject)() }

    private void onAgent(String agent, Closure body) {
        if (agent != 'any') {
            body()
            return
        }
        build.steps.node('') {
            if (!('skipDefaultCheckout' in build.record.properties)) build.steps.checkout(build.globals.scm)
            body()
        }
    }
}
