import groovy.json.JsonOutput
import groovy.json.JsonSlurper

Map planDefaults() {
    return [action: 'plan', name: 'plan', playbook: '', deployment: '', inventory: '', requirements: '', vars: [:], credentials: [], drift: false]
}

Map approvalDefaults() {
    return [approvers: [], timeoutMinutes: 60]
}

Map options(String step, Map defaults, Map given) {
    given.each { name, value ->
        if (!defaults.containsKey(name)) {
            error "${step} has no option '${name}'; it has ${defaults.keySet().join(', ')}"
        }
    }
    return defaults + given
}

void describe(String text) {
    currentBuild.description = currentBuild.description ? "${currentBuild.description}; ${text}" : text
}

// Each build has a folder of its own, so none removes what a failed apply left.
void inBuildFolder(Map plan, Closure body) {
    String folder = "tfgate-${env.BUILD_NUMBER}-${plan.id}"
    dir(folder) {
        body()
    }
    // The sh step makes this one beside it.
    dir("${folder}@tmp") {
        deleteDir()
    }
}

void unpack(String name) {
    unstash name
    sh 'chmod 700 . && tar -xzf .tfgate.tgz && rm .tfgate.tgz'
}

// Runs the dry run or, given a digest, the apply. The module saves, checks and reports the plan in TFGATE_APPROVAL_DIR.
Map runPlaybook(Map plan, String digest) {
    Map vars = [tf_state_dir: env.TFGATE_STATE_DIR ?: "${env.HOME}/.local/state/tfgate/${env.JOB_NAME}"] + plan.vars
    vars.tf_state = plan.action == 'destroy' ? 'absent' : 'present'
    if (plan.deployment) {
        vars.deployment = plan.deployment
    }
    writeFile file: '.tfgate/vars.json', text: JsonOutput.toJson(untemplated(vars)), encoding: 'UTF-8'

    String folder = pwd()
    withEnv([
        "TFGATE_APPROVAL_DIR=${folder}/.tfgate/approval",
        "TFGATE_APPROVED_DIGEST=${digest}",
        "TFGATE_APPLIED=${(plan.applied ?: []).join(' ')}",
        "TFGATE_COMMIT=${plan.source.commit ?: ''}",
        "TFGATE_PLAYBOOK=${plan.playbook ?: plan.deployment ? 'tfgate.terraform.stacks' : 'site.yml'}",
        "TFGATE_INVENTORY=${plan.inventory}",
        "TFGATE_REQUIREMENTS=${plan.requirements}",
        "ANSIBLE_COLLECTIONS_PATH=${folder}/.tfgate/collections:${env.ANSIBLE_COLLECTIONS_PATH ?: '~/.ansible/collections:/usr/share/ansible/collections'}",
    ]) {
        sh 'rm -f .tfgate/approval/result.json && mkdir -p .tfgate/approval'
        // Apply finds the same collections in the stash.
        if (plan.requirements && !digest) {
            sh 'ansible-galaxy collection install -r "$TFGATE_REQUIREMENTS" -p .tfgate/collections'
        }
        String command = 'ansible-playbook -e @.tfgate/vars.json ${TFGATE_INVENTORY:+-i "$TFGATE_INVENTORY"}'
        withEnv(digest || !plan.playbook && plan.deployment ? [] : ["ANSIBLE_CALLBACKS_ENABLED=${callbacks()}"]) {
            withCredentials(plan.credentials) {
                sh "${command}${digest ? '' : ' --check --diff'} -- \"\$TFGATE_PLAYBOOK\""
            }
        }
    }
    if (!fileExists('.tfgate/approval/result.json')) {
        error 'The playbook ran no tfgate task on this agent'
    }
    return parse(readFile(file: '.tfgate/approval/result.json', encoding: 'UTF-8'))
}

// Ours lists the other tasks in the report. The variable replaces those of ansible.cfg, so it names them too.
private String callbacks() {
    sh 'ansible-config dump --only-changed --format json >.tfgate/settings.json'
    String settings = readFile(file: '.tfgate/settings.json', encoding: 'UTF-8')
    sh 'rm .tfgate/settings.json'
    return (enabledCallbacks(settings) + ['tfgate.terraform.pipeline']).join(',')
}

@NonCPS
private List enabledCallbacks(String json) {
    List names = []
    new JsonSlurper().parseText(json).findAll { it.name == 'CALLBACKS_ENABLED' }.each { names += it.value.collect { name -> name } }
    return names
}

// Ansible would evaluate {{ }} in an extra variable.
@NonCPS
private Object untemplated(Object value) {
    if (value instanceof Map) {
        return value.collectEntries { key, entry -> [(key): untemplated(entry)] }
    }
    if (value instanceof List) {
        return value.collect { untemplated(it) }
    }
    return value instanceof CharSequence ? [__ansible_unsafe: value.toString()] : value
}

// JsonSlurper's own maps cannot be saved between steps.
@NonCPS
private Map parse(String json) {
    return new JsonSlurper().parseText(json).collectEntries { key, value ->
        [(key): value instanceof List ? value.collect { it } : value]
    }
}
