import groovy.json.JsonSlurper

Map planDefaults() {
    return [
        action: 'plan', name: 'plan', playbook: '', deployment: '', inventory: '', requirements: '', vars: [:], credentials: [], drift: false,
        applyBranches: null, planCredentials: null, runUnchanged: false, planStore: '', planExpiryHours: 24, comment: null, wrapper: null,
    ]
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
    return causes.findAll { it.userId }.collect { it.userId.toString().toLowerCase() }
}

void describe(String text) {
    currentBuild.description = currentBuild.description ? "${currentBuild.description}; ${text}" : text
}

// Its name is the same in every build and round, since a playbook may make values from playbook_dir.
void inBuildFolder(Map plan, Closure body) {
    String folder = "tfgate-work-${plan.name}"
    withEnv(["TFGATE_FOLDER=${folder}", "TFGATE_ASIDE=tfgate-before-${env.BUILD_NUMBER}-${plan.id}"]) {
        // What a failed apply left is never removed. A state in it stays where the advice to push it says.
        sh '''set +x
            [ -d "$TFGATE_FOLDER" ] || exit 0
            stranded=$(find "$PWD/$TFGATE_FOLDER" -name errored.tfstate ! -type d)
            if [ -n "$stranded" ]; then
                echo "An earlier apply could not save its state. Push $stranded as the log of that build says, and delete it."
                exit 1
            fi
            echo "The folder of an earlier, failed apply is now $PWD/$TFGATE_ASIDE"
            mv "$TFGATE_FOLDER" "$TFGATE_ASIDE"'''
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
