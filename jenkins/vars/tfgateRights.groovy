// Returns what the build runs with and, if its branch may only plan, why.
Map of(Map plan) {
    String reason = whyItOnlyPlans(plan)
    if (reason && plan.planBuild) {
        error "This build cannot apply an earlier plan, since ${reason}"
    }
    Map forPlanning = [credentials: plan.planCredentials ?: [], wrapper: plan.planWrapper]
    if (reason) {
        return forPlanning + [onlyPlans: reason]
    }
    boolean hasLesserRights = plan.planCredentials || plan.planWrapper
    return plan.action == 'plan' && hasLesserRights ? forPlanning : [:]
}

private String whyItOnlyPlans(Map plan) {
    // The others are from plugins that build pull requests in a job without branches.
    if (env.CHANGE_ID || env.ghprbPullId || env.gitlabMergeRequestIid || env.GERRIT_CHANGE_NUMBER || env.BITBUCKET_PULL_REQUEST_ID) {
        return 'it is of a pull request'
    }
    if (env.TAG_NAME) {
        return 'it is of a tag'
    }
    if (plan.applyBranches == null) {
        boolean mayApply = !env.BRANCH_NAME || env.BRANCH_IS_PRIMARY == 'true'
        return mayApply ? '' : "its branch '${env.BRANCH_NAME}' is not the primary one; applyBranches names others"
    }
    List patterns = plan.applyBranches instanceof List ? plan.applyBranches : [plan.applyBranches]
    String branch = plan.source.branch ?: ''
    boolean isNamed = branch && patterns.findAll { branch ==~ '\\Q' + it.toString().replace('*', '\\E.*\\Q') + '\\E' }
    return isNamed ? '' : "its branch '${branch}' is not among applyBranches"
}
