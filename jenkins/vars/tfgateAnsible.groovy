import groovy.json.JsonOutput

// The module saves and reports the plan in TFGATE_APPROVAL_DIR.
Map dryRun(Map plan) {
    return runPlaybook(plan, '') {
        sh command('--check ')
    }
}

Map apply(Map plan, Object minutes) {
    return runPlaybook(plan, plan.digest) {
        timeout(time: minutes, unit: 'MINUTES') {
            sh command('')
        }
    }
}

// Runs body where .tfgate/bin/tfgate is the collection's binary.
void withCommand(Map plan, Closure body) {
    withCollections(plan) { List settings ->
        sh '[ -x .tfgate/bin/tfgate ] || ansible-playbook -i localhost, tfgate.terraform.command -e tf_bin_dir=.tfgate/bin'
        body()
    }
}

private String command(String flags) {
    return 'ansible-playbook -e @.tfgate/vars.json ${TFGATE_INVENTORY:+-i "$TFGATE_INVENTORY"} ' + flags + '-- "$TFGATE_PLAYBOOK"'
}

private Map runPlaybook(Map plan, String digest, Closure start) {
    Map places = tfgateState.places(plan)
    Map vars = variablesOf(plan, places.TFGATE_GIVEN_STATE_DIR)
    writeFile file: '.tfgate/vars.json', text: JsonOutput.toJson(untemplated(vars)), encoding: 'UTF-8'
    tfgateState.recall()
    withEnv(places.collect { name, path -> "${name}=${path}" } + [
        "TFGATE_APPROVAL_DIR=${pwd()}/.tfgate/approval",
        "TFGATE_APPROVED_DIGEST=${digest}",
        "TFGATE_APPLIED=${(plan.applied ?: []).join(' ')}",
        "TFGATE_DRIFT=${plan.drift && plan.action == 'plan'}",
        "TFGATE_COVER_PREVIEWS=${plan.coverPreviews}",
        "TFGATE_COMMIT=${plan.source.commit ?: ''}",
        "TFGATE_GIT_URL=${plan.source.url ?: ''}",
        "TFGATE_STARTED_BY=${tfgateSupport.starters().join(',')}",
        "TFGATE_APPROVER=${plan.approvedBy ?: ''}",
        "TFGATE_CONSULTED=${plan.consulted.join(' ')}",
        "TFGATE_PLAYBOOK=${plan.playbook ?: plan.deployment ? 'tfgate.terraform.stacks' : 'site.yml'}",
        "TFGATE_INVENTORY=${plan.inventory}",
    ]) {
        sh 'rm -f .tfgate/approval/result.json .tfgate/approval/stop && mkdir -p .tfgate/approval'
        if (places.TFGATE_JOB_STATE_DIR) {
            // Outside the wrapper, so that the module can tell the agent's folder from a container's. It reports a missing one.
            sh 'mkdir -p "$TFGATE_JOB_STATE_DIR" || true'
        }
        try {
            withCollections(plan) { List settings ->
                // Ours watches the other tasks. The variable replaces those of ansible.cfg, so it names them too.
                List callbacks = setting(settings, 'CALLBACKS_ENABLED') + ['tfgate.terraform.pipeline']
                withEnv(!plan.playbook && plan.deployment ? [] : ["ANSIBLE_CALLBACKS_ENABLED=${callbacks.join(',')}"]) {
                    withBoundCredentials(plan.credentials, start)
                }
            }
        } finally {
            tfgateState.remember()
        }
    }
    Map result = tfgateSupport.readJson('.tfgate/approval/result.json') ?: error('The playbook ran no tfgate task on this agent, or that task failed')
    if (result.failed) {
        error "The playbook went on after a tfgate task had failed: ${result.failed.join(', ')}"
    }
    return result
}

private Map variablesOf(Map plan, String stateDir) {
    Map vars = [tf_state_dir: stateDir] + plan.vars + [tf_state: plan.action == 'destroy' ? 'absent' : 'present']
    if (plan.deployment) {
        vars.deployment = plan.deployment
    }
    if (plan.environment) {
        vars.tf_environments = [plan.environment]
    }
    if (plan.environment && (plan.playbook || !plan.deployment)) {
        vars.tf_environment = plan.environment
    }
    return vars
}

// Runs body inside the user's wrapper, with Ansible's settings.
private void withCollections(Map plan, Closure body) {
    Closure wrapper = plan.wrapper ?: { Closure inside -> inside() }
    wrapper {
        sh 'mkdir -p .tfgate && ANSIBLE_VERBOSITY=0 ansible-config dump --only-changed --format json >.tfgate/settings.json'
        List settings = tfgateSupport.readJson('.tfgate/settings.json').findAll { it.name ==~ /CALLBACKS_ENABLED|COLLECTIONS_PATHS/ }
        sh 'rm .tfgate/settings.json'
        List usual = env.ANSIBLE_COLLECTIONS_PATH ? [] : ['~/.ansible/collections', '/usr/share/ansible/collections']
        List paths = ["${pwd()}/.tfgate/collections"] + setting(settings, 'COLLECTIONS_PATHS') + usual
        withEnv(["ANSIBLE_COLLECTIONS_PATH=${paths.join(':')}", "TFGATE_REQUIREMENTS=${plan.requirements}"]) {
            // Apply finds the same collections in the stash.
            if (plan.requirements && !fileExists('.tfgate/collections')) {
                sh 'ansible-galaxy collection install -r "$TFGATE_REQUIREMENTS" -p .tfgate/collections && mkdir -p .tfgate/collections'
            }
            body(settings)
        }
    }
}

private List setting(List settings, String name) {
    List found = settings.findAll { it.name == name }
    return found ? found[0].value : []
}

private void withBoundCredentials(List credentials, Closure body) {
    try {
        if (credentials) {
            // The module masks each value that is not in this list.
            sh 'umask 077 && env >.tfgate/approval/unbound'
        }
        withCredentials(credentials) {
            try {
                body()
            } finally {
                waitForTerraform()
            }
        }
    } finally {
        sh 'rm -f .tfgate/approval/unbound'
    }
}

// After an abort Terraform goes on until it has saved its state. For that it needs the agent, and the credentials' files.
private void waitForTerraform() {
    if (fileExists('.tfgate/approval/running')) {
        echo 'Waiting for Terraform to stop and save its state'
        sh '''set +x
            while id=$(cat .tfgate/approval/running 2>/dev/null) && { kill -0 "$id" 2>/dev/null || [ -d "/proc/$id" ]; }; do sleep 1; done'''
    }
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
