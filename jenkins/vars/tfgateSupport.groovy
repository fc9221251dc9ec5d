import groovy.json.JsonSlurper

Map planDefaults() {
    return [
        action: 'plan', name: 'plan', playbook: '', deployment: '', inventory: '', requirements: '', vars: [:], credentials: [], drift: false,
        applyBranches: null, planCredentials: null, runUnchanged: false, planStore: '', planExpiryHours: 24, comment: null,
        wrapper: null, planWrapper: null, coverPreviews: false,
    ]
}

// What tfgatePlan takes besides.
Map roundDefaults() {
    return [source: null, round: 1, applied: [], carried: '', environment: '', consulted: [], planBuild: '']
}

Map approvalDefaults() {
    return [approvers: [], timeoutMinutes: 60, fourEyes: false]
}

int applyTimeoutMinutes() {
    return 720
}

Map options(String step, Map defaults, Map given) {
    given.each { name, value ->
        if (!defaults.containsKey(name)) {
            error "${step} has no option '${name}'; it has ${defaults.keySet().join(', ')}"
        }
    }
    return defaults + given
}

// An unset variable gives an empty value, which for these options would widen the build.
void refuseEmpty(String step, Map given, List names) {
    names.each { String name ->
        if (given.containsKey(name) && !given[name]) {
            error "${step}: ${name} is empty, as an unset variable gives; give it a value, or leave it out"
        }
    }
}

// Jenkins takes an empty name for anyone who may build.
void checkApprovers(String step, Map given) {
    List names = given.approvers instanceof List ? given.approvers : [given.approvers]
    if (given.containsKey('approvers') && (!names || names.findAll { it == null || it.toString() ==~ /[\s,]*/ })) {
        error "${step}: approvers is empty, as an unset variable gives; name some, or leave it out to let anyone who may build approve"
    }
}

// A playbook would get Ansible's own value in place of a variable with such a name, or lose a function.
boolean isReserved(String name) {
    return name ==~ /environment|groups|hostvars|vars|omit|item|play_hosts|playbook_dir|role_(name|names|path|uuid)|lookup|query|q|self|none|true|false/ ||
        name ==~ /ansible_(check_mode|collection_name|config_file|dependent_role_names|diff_mode|forks|inventory_sources|playbook_python)/ ||
        name ==~ /ansible_(play_(batch|hosts|hosts_all|name|role_names)|role_names?|run_tags|search_path|skip_tags|verbosity|version)/
}

// Jenkins takes a user's id in any case.
List starters() {
    return userIds(currentBuild.getBuildCauses())
}

@NonCPS
private List userIds(List causes) {
    List ids = causes.findAll { it.userId }.collect { it.userId.toString().toLowerCase() }
    // The person who started another job, which started this one.
    causes.findAll { it.upstreamCauses }.each { ids += userIds(it.upstreamCauses) }
    return ids
}

// Each build hands these on. One that failed early has handed on nothing.
String recalled(String name) {
    def build = currentBuild.previousBuild
    for (int back = 0; build != null && back < 50; back++) {
        String value = build.buildVariables[name]
        if (value) {
            return value
        }
        build = build.previousBuild
    }
    return ''
}

void describe(String text) {
    currentBuild.description = currentBuild.description ? "${currentBuild.description}; ${text}" : text
}

// Its name is the same in every build and round, since a playbook may make values from playbook_dir.
void inBuildFolder(Map plan, Closure body) {
    String folder = "tfgate-work-${plan.name}"
    withEnv(["TFGATE_FOLDER=${folder}"]) {
        // A state that could not be saved stays where the advice to push it says. tfgate 1.1 set other folders aside.
        sh '''set +x
            for left in "$TFGATE_FOLDER" tfgate-before-*; do
                [ -d "$left" ] || continue
                stranded=$(find "$PWD/$left" -name errored.tfstate ! -type d)
                if [ -n "$stranded" ]; then
                    echo "An earlier apply could not save its state. Push $stranded as the log of that build says, and delete it."
                    exit 1
                fi
                rm -rf "$left"
            done'''
    }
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
    // A submodule's pointer would lead nowhere.
    sh 'find . -name .git -type f -exec rm {} +'
}

// Packs all that a run has left, such as lock files, modules and built archives. The lock files pin the providers.
void packWithoutProviders() {
    sh '''find . -type d ! -path '*/.terraform/modules/*' -path '*/.terraform/*providers' -name providers -prune -exec rm -rf {} +
        find . -type d -path '*/.tfgate/providers' -prune -exec rm -rf {} +
        find . -name .git -prune -exec rm -rf {} +'''
    pack()
}

// Packs the current folder into .tfgate.tgz, with tar, which keeps symbolic links and modes. BusyBox's may have no --exclude.
void pack() {
    sh '''set +x
        umask 077
        set --
        for entry in ./* ./.[!.]* ./..?*; do
            case $entry in ./.git | ./.tfgate.tgz) continue ;; esac
            if [ -e "$entry" ] || [ -L "$entry" ]; then set -- "$@" "$entry"; fi
        done
        tar -czf .tfgate.tgz "$@"'''
}

Object readJson(String file) {
    String text = fileExists(file) ? readFile(file: file, encoding: 'UTF-8') : ''
    return text ? parse(text) : null
}

@NonCPS
private Object parse(String json) {
    return copy(new JsonSlurper().parseText(json))
}

// JsonSlurper's own maps cannot be saved between steps.
@NonCPS
private Object copy(Object value) {
    if (value instanceof Map) {
        return value.collectEntries { key, entry -> [(key): copy(entry)] }
    }
    return value instanceof List ? value.collect { copy(it) } : value
}
