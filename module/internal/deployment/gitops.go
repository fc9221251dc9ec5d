package deployment

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/tfgate/tfgate/module/internal/document"
)

// The commands of an unattended run.
const (
	Apply   = "apply"
	Plan    = "plan"
	Destroy = "destroy"
	Migrate = "migrate_backend"
	Wait    = "wait"
)

// The results of an unattended run, which also name its hooks.
const (
	Success = "success"
	Failure = "failure"
	Skip    = "skip"
)

// The first is the default.
var commands = []string{Apply, Plan, Destroy, Migrate, Wait}

// Gitops is the settings of an unattended, scheduled run.
type Gitops struct {
	Command                                 string
	Wait, Jitter, MinInterval               time.Duration
	GitTriggers, DestroyOnce, FailWithHooks bool
	HooksDir                                string
	// CurrentBackend is a file of the sources, and NextBackend the file that takes its place.
	CurrentBackend, NextBackend string
	// Hooks holds a hook for each result that has one.
	Hooks map[string]Hook
	// Etcd and S3 are nil if the run record is in a file, and Metrics if none are pushed.
	Etcd    *Etcd
	S3      *S3
	Metrics *Metrics
}

// Hook is a command, an HTTP call, or both.
type Hook struct {
	Command     []string
	Method, URL string
	// AnyStatus makes every answer to the call a success.
	AnyStatus bool
}

// Auth holds the paths of the files with which a client and a server know each other.
type Auth struct{ CACert, ClientCert, ClientKey, PasswordFile string }

// Etcd is a store for the run record and the run's lock.
type Etcd struct {
	Prefix                          string
	Endpoints                       []string
	Timeout, RetryInterval, LockTTL time.Duration
	Retries                         int
	Auth                            Auth
}

// S3 is a store for the run record alone. KeyFile has an access key and a secret key.
type S3 struct {
	URL, Bucket, Path, Region string
	CACert, KeyFile           string
	Timeout                   time.Duration
}

// Metrics names a Prometheus Pushgateway.
type Metrics struct {
	Job, URL string
	Auth     Auth
	// TerracdTimestamp also pushes terracd's own metric, for the alerts that are written against it.
	TerracdTimestamp bool
}

func (l *loader) gitops(n *document.Node, d *Deployment) Gitops {
	recurrence := n.Get("recurrence")
	migration := n.Get("backend_migration")
	g := Gitops{
		Command: l.Choice(n.Get("command"), commands...),
		Wait:    cmp.Or(l.Duration(n.Get("wait")), time.Hour), Jitter: l.Duration(n.Get("random_jitter")),
		MinInterval: l.Duration(recurrence.Get("min_interval")), GitTriggers: l.Bool(recurrence.Get("git_triggers")),
		Hooks: l.hooks(n.Get("hooks")), HooksDir: cmp.Or(l.path(n.Get("hooks_dir")), d.Base),
		DestroyOnce: l.Bool(recurrence.Get("destroy_once")), FailWithHooks: l.Bool(n.Get("fail_with_hooks")),
	}
	if g.Command == Migrate {
		l.Need(n, "backend_migration")
		g.CurrentBackend = l.fileName(l.Need(migration, "current_backend"))
		g.NextBackend = l.path(l.Need(migration, "next_backend"))
	}
	if n.Get("etcd").IsSet() {
		g.Etcd = l.etcd(n.Get("etcd"), g.longestRun(d))
	}
	if n.Get("s3").IsSet() {
		g.S3 = l.s3(n.Get("s3"))
	}
	if g.Etcd != nil && g.S3 != nil {
		l.Fail(n.Get("s3"), "the run record has one place; keep etcd or s3")
	}
	if metrics := n.Get("metrics"); metrics.IsSet() {
		gateway := l.Need(metrics, "pushgateway")
		auth := l.auth(gateway.Get("auth"))
		g.Metrics = &Metrics{
			Job:              cmp.Or(l.String(metrics.Get("job_name")), d.Name),
			URL:              l.server(l.Need(gateway, "url"), auth),
			Auth:             auth,
			TerracdTimestamp: l.Bool(metrics.Get("terracd_timestamp")),
		}
	}
	return g
}

// longestRun adds up the timeouts that a run can use.
func (g Gitops) longestRun(d *Deployment) (sum time.Duration) {
	for _, s := range d.Stacks {
		limits := s.Settings.Timeouts
		sum += limits.Init.Duration + limits.Plan.Duration + max(limits.Apply.Duration, limits.Destroy.Duration)
	}
	if g.Command == Wait {
		return sum + g.Wait
	}
	return sum
}

func (l *loader) hooks(n *document.Node) map[string]Hook {
	hooks := map[string]Hook{}
	for _, result := range []string{Success, Failure, Skip} {
		hooks[result] = l.hook(n.Get(result))
		if n.Get("always").IsSet() {
			hooks[result] = l.hook(n.Get("always"))
		}
	}
	return hooks
}

func (l *loader) hook(n *document.Node) (hook Hook) {
	if command := n.Get("command"); command.IsSet() {
		hook.Command = append([]string{l.String(l.Need(command, "command"))}, l.Strings(command.Get("args"))...)
	}
	if call := n.Get("http_call"); call.IsSet() {
		hook.Method = strings.ToUpper(l.String(l.Need(call, "method")))
		hook.URL = l.address(l.Need(call, "endpoint"), "")
		hook.AnyStatus = l.Bool(call.Get("any_status"))
	}
	return hook
}

func (l *loader) etcd(n *document.Node, longestRun time.Duration) *Etcd {
	etcd := &Etcd{
		Prefix: l.String(n.Get("prefix")),
		Auth:   l.auth(n.Get("auth")),
		Timeout: cmp.Or(
			max(l.Duration(n.Get("connection_timeout")), l.Duration(n.Get("request_timeout"))),
			30*time.Second,
		),
		RetryInterval: cmp.Or(l.Duration(n.Get("retry_interval")), time.Second),
		LockTTL:       cmp.Or(l.Duration(n.Get("lock_ttl")), max(4*time.Hour, longestRun+10*time.Minute)),
	}
	etcd.Retries, _ = strconv.Atoi(cmp.Or(l.String(n.Get("retries")), "2")) // its shape has been checked
	for _, endpoint := range l.Items(l.Need(n, "endpoints")) {
		etcd.Endpoints = append(etcd.Endpoints, l.server(endpoint, etcd.Auth))
	}
	if len(etcd.Endpoints) == 0 {
		l.Fail(n, "etcd needs at least one endpoint")
	}
	return etcd
}

func (l *loader) s3(n *document.Node) *S3 {
	timeout := max(l.Duration(n.Get("connection_timeout")), l.Duration(n.Get("request_timeout")))
	return &S3{
		URL:     strings.TrimRight(l.address(l.Need(n, "endpoint"), "https://"), "/"),
		Bucket:  l.String(l.Need(n, "bucket")),
		Path:    l.String(n.Get("path")),
		Region:  cmp.Or(l.String(n.Get("region")), "us-east-1"),
		CACert:  l.path(n.Get("auth", "ca_cert")),
		KeyFile: l.path(l.Need(l.Need(n, "auth"), "key_auth")),
		Timeout: cmp.Or(timeout, 30*time.Second),
	}
}

func (l *loader) auth(n *document.Node) Auth {
	return Auth{
		l.path(n.Get("ca_cert")),
		l.path(n.Get("client_cert")),
		l.path(n.Get("client_key")),
		l.path(n.Get("password_auth")),
	}
}

// server reads an address that may lack its scheme. Credentials go in clear only to one that says http.
func (l *loader) server(n *document.Node, auth Auth) string {
	scheme := "https://"
	if auth == (Auth{}) {
		scheme = "http://"
	}
	return strings.TrimRight(l.address(n, scheme), "/")
}

// address does not quote a bad one, which may hold a token.
func (l *loader) address(n *document.Node, defaultScheme string) string {
	address := l.String(n)
	if !strings.Contains(address, "://") {
		address = defaultScheme + address
	}
	parsed, err := url.Parse(address)
	if n != nil && !isTemplate(address) &&
		(err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https") {
		l.Fail(n, "%s must be an http or https address", n.Name)
	}
	return address
}
