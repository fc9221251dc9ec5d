Map call(Map given = [:]) {
    Map plan = tfgateSupport.options('tfgatePlan', tfgateSupport.planDefaults() + [source: null, round: 1, applied: []], given)
    if (!['plan', 'apply', 'destroy'].contains(plan.action)) {
        error "The action must be plan, apply or destroy, not '${plan.action}'"
    }
    plan.source = plan.source ?: tfgateCheckout()
    plan.id = "${plan.name}-${plan.round}".toString()
    if (!(plan.id ==~ /[\w-]+/)) {
        error 'tfgatePlan: name may hold only letters, digits, hyphens and underscores'
    }

    tfgateSupport.inBuildFolder(plan) {
        try {
            tfgateSupport.unpack(plan.source.stash)
            Map report = tfgateSupport.runPlaybook(plan, '')
            if (report.destroy != (plan.action == 'destroy')) {
                error "The playbook's plan does not fit the action ${plan.action}: its Terraform task must take its state from tf_state"
            }
            plan += report.subMap(['changed', 'counts', 'digest', 'deferred'])
            // A play that an earlier round stopped must still run to its end.
            boolean unfinished = plan.round > 1 && (plan.playbook || !plan.deployment)
            plan.needsApproval = (plan.changed || unfinished) && plan.action != 'plan'
            publish(plan)
        } finally {
            // The plan holds secrets.
            deleteDir()
        }
    }
    tfgateSupport.describe("${plan.action}: ${plan.counts}")
    if (plan.drift && plan.changed && plan.action == 'plan') {
        unstable "Drift: ${plan.counts}"
    }
    return plan
}

private void publish(Map plan) {
    withEnv(["TFGATE_REPORT=report-${plan.id}"]) {
        sh 'mv .tfgate/approval/report ".tfgate/$TFGATE_REPORT"'
    }
    dir('.tfgate') {
        archiveArtifacts artifacts: "report-${plan.id}/*"
    }
    if (plan.needsApproval) {
        // All that planning left, such as lock files, modules and built archives. The lock files pin the providers.
        sh '''umask 077
            touch .tfgate.tgz
            tar -czf .tfgate.tgz --exclude=./.tfgate.tgz --exclude=.git --exclude=.tfgate/providers \
                --exclude=.terraform/providers --exclude='.terraform/*/providers' .'''
        stash name: "tfgate-plan-${plan.id}", includes: '.tfgate.tgz'
    }
}
