// Returns the variables that say where local states are. Without TFGATE_STATE_DIR that is a place which the module refuses.
Map places(Map plan) {
    if (plan.vars.containsKey('tf_state_dir')) {
        return [:]
    }
    Map places = [TFGATE_FORMER_STATE_DIR: "${env.HOME}/.local/state/tfgate/${env.JOB_NAME}".toString()]
    if (!env.TFGATE_STATE_DIR) {
        return places + [TFGATE_GIVEN_STATE_DIR: "${pwd()}/.tfgate/state".toString()]
    }
    // Each branch is a job, and they all have one infrastructure.
    String job = "${env.TFGATE_STATE_DIR}/${env.BRANCH_NAME ? env.JOB_NAME.replaceFirst('/[^/]+$', '') : env.JOB_NAME}"
    boolean isByEnvironment = plan.environment && (plan.playbook || !plan.deployment)
    return places + [TFGATE_JOB_STATE_DIR: job, TFGATE_GIVEN_STATE_DIR: isByEnvironment ? "${job}/${plan.environment}".toString() : job]
}

// Takes from earlier builds which agent has the job's local state, and which states could not be saved.
void recall() {
    if (!env.TFGATE_UNSAVED) {
        env.TFGATE_UNSAVED = tfgateSupport.recalled('TFGATE_UNSAVED') ?: 'none'
    }
    if (!env.TFGATE_STATE_HOLDER) {
        env.TFGATE_STATE_HOLDER = tfgateSupport.recalled('TFGATE_STATE_HOLDER')
    }
}

// Follows each run of the playbook, however it has ended.
void remember() {
    Map result = tfgateSupport.readJson('.tfgate/approval/result.json')
    if (result) {
        env.TFGATE_UNSAVED = result.unsaved
    }
    if (fileExists('.tfgate/approval/.holder')) {
        env.TFGATE_STATE_HOLDER = readFile(file: '.tfgate/approval/.holder', encoding: 'UTF-8')
    }
}

// Plans and results hold secrets. The rest stays only where it takes that to push a state.
void cleanUp() {
    sh '''set +x
        rm -rf .tfgate/approval .tfgate/vars.json .tfgate/kept .tfgate.tgz
        find . -name errored.tfstate ! -type d >.tfgate-unsaved'''
    if (readFile(file: '.tfgate-unsaved', encoding: 'UTF-8')) {
        echo "The folder ${pwd()} stays on ${env.NODE_NAME}, since it holds a state that could not be saved."
    } else {
        deleteDir()
    }
}
