// Follows a first round with all that are needed. runRound takes tfgatePlan's options. Returns the last round's plan.
Map finish(Map first, Closure runRound) {
    // Each round takes at least one of those that wait. The rest is for tasks that a loop over an output adds.
    int most = (first.deferredInDryRun ?: 0) + first.round + 3
    Map last = first
    for (int round = first.round + 1; last.needsApproval && last.deferred; round++) {
        if (round > most) {
            error "After ${most} rounds these still wait: ${last.deferred.join(', ')}. Something before them changes in every round; the reports say what."
        }
        // An earlier build's plan brings its own commit and variables.
        last = runRound(requestIn(last) + [round: round, planBuild: ''])
    }
    return last
}

Map requestIn(Map options) {
    Map request = options.subMap((tfgateSupport.planDefaults() + tfgateSupport.roundDefaults()).keySet())
    return request.findAll { it.key != 'environment' || it.value }
}
