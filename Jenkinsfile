library identifier: 'tfgate@local', retriever: legacySCM(scm: scm, libraryPath: 'jenkins')

// Local variables, not env: a build parameter can preset an environment variable of its name.
def source = null
def plan = null

pipeline {
    agent none

    options {
        skipDefaultCheckout()
        disableConcurrentBuilds()
        // A restart from the Apply stage would skip the approval.
        disableRestartFromStage()
    }

    parameters {
        choice(name: 'ACTION', choices: ['plan', 'apply', 'destroy'], description: 'plan changes nothing; apply and destroy ask first')
        choice(name: 'PROVIDER', choices: ['local', 'aws', 'google', 'gce'], description: 'The folder in terraform_scripts; gce is google')
        string(name: 'REGION', defaultValue: '', description: 'Empty for the default region of the provider')
        string(name: 'INSTANCE_NAME', defaultValue: 'demo', description: 'The name of the instance')
    }

    stages {
        stage('Checkout') {
            agent any
            steps {
                script {
                    checkParameters()
                    source = tfgateCheckout()
                }
            }
        }
        stage('Dry Run') {
            agent any
            steps {
                script {
                    plan = tfgatePlan(
                        source: source,
                        action: params.ACTION,
                        vars: [provider: params.PROVIDER, region: params.REGION, instance_name: params.INSTANCE_NAME],
                        credentials: credentialsOf(params.PROVIDER, ''),
                        // Other branches and pull requests only plan, with credentials that can only read.
                        applyBranches: ['main'],
                        planCredentials: credentialsOf(params.PROVIDER, '-plan'),
                    )
                }
            }
        }
        stage('User Approval') {
            when { expression { plan.needsApproval } }
            steps {
                script {
                    // Without the option approvers, anyone who may build this job can approve.
                    plan = tfgateApprove(plan: plan, timeoutMinutes: 60)
                }
            }
        }
        stage('Apply') {
            agent any
            when {
                beforeAgent true
                expression { plan.needsApproval }
            }
            steps {
                script {
                    tfgateApply(plan: plan)
                }
            }
        }
    }
}

void checkParameters() {
    if (!['local', 'aws', 'google', 'gce'].contains(params.PROVIDER)) {
        error 'PROVIDER must be local, aws, google or gce'
    }
    if (!(params.REGION ==~ /[a-z0-9-]{0,40}/)) {
        error 'REGION must be a name such as eu-west-1: lower-case letters, digits and hyphens'
    }
    if (!(params.INSTANCE_NAME ==~ /\P{Cntrl}{1,255}/)) {
        error 'INSTANCE_NAME must be one line of 1 to 255 characters'
    }
}

List credentialsOf(String provider, String suffix) {
    if (provider == 'aws') {
        return [usernamePassword(credentialsId: 'tfgate-aws' + suffix, usernameVariable: 'AWS_ACCESS_KEY_ID', passwordVariable: 'AWS_SECRET_ACCESS_KEY')]
    }
    if (provider == 'google' || provider == 'gce') {
        return [file(credentialsId: 'tfgate-google' + suffix, variable: 'GOOGLE_APPLICATION_CREDENTIALS')]
    }
    return []
}
