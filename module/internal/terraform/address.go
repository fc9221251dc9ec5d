package terraform

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tfgate/tfgate/module/internal/process"
	"github.com/tfgate/tfgate/module/internal/secret"
	"github.com/tfgate/tfgate/module/internal/tree"
)

// LocalBackend is the type of the backend that keeps state in a file.
const LocalBackend = "local"

// Address says where one state is, and nothing else: no credential, and no setting that only changes how it is reached.
type Address struct {
	// Name is for people, and is the same on every machine.
	Name string
	// Server tells apart two services that have the same names in them. Machines may reach one service by different servers.
	Server string
}

// String names the server too, if the name does not.
func (a Address) String() string {
	if a.Server == "" {
		return a.Name
	}
	return a.Name + " on " + a.Server
}

// Real is the same for two paths that lead to one file.
func (a Address) Real() Address {
	if filepath.IsAbs(a.Name) {
		a.Name = tree.Resolved(a.Name)
	}
	return a
}

// The two ways in which the s3 backend locks a state.
const (
	LockFileSetting  = "use_lockfile"
	LockTableSetting = "dynamodb_table"
)

// keySettings names the setting that tells apart the states in one backend.
var keySettings = map[string]string{"s3": "key", "azurerm": "key", "gcs": "prefix", "consul": "path"}

// KeySetting is empty for a type of backend that has none.
func KeySetting(kind string) string { return keySettings[kind] }

// InDefaultWorkspace gives the settings under which the default workspace has another's state, if there are such.
// They reach it with no listing, which rights may cut short, and without creating it.
func InDefaultWorkspace(kind string, values map[string]any, workspace string) (map[string]any, bool) {
	if workspace == DefaultWorkspace {
		return values, true
	}
	s := settings{values: values}
	moved := maps.Clone(values)
	switch kind {
	case "s3":
		moved["key"] = path.Join(cmp.Or(s.get("workspace_key_prefix"), "env:"), workspace, s.get("key"))
	case "azurerm":
		moved["key"] = s.get("key") + "env:" + workspace
	case "consul":
		moved["path"] = s.get("path") + "-env:" + workspace
	default:
		return values, false
	}
	return moved, true
}

// Pinned adds to a backend's settings the parts of the address that the environment gives.
func Pinned(kind string, values map[string]any, env process.Env) map[string]any {
	s := settings{values: values, env: env, inherited: map[string]any{}}
	s.address(kind, DefaultWorkspace)
	pinned := maps.Clone(values)
	maps.Copy(pinned, s.inherited)
	return pinned
}

// settings reads a backend's settings, and for a missing one the variables that the backend itself would read.
type settings struct {
	values map[string]any
	env    process.Env
	// inherited, if it is set, gathers those that a variable has given.
	inherited map[string]any
}

func (s settings) get(key string, variables ...string) string {
	var value any = s.values
	for step := range strings.SplitSeq(key, ".") {
		if blocks, isList := value.([]any); isList && len(blocks) > 0 {
			value = blocks[0]
		}
		entries, _ := value.(map[string]any)
		value = entries[step]
	}
	if value != nil && value != "" {
		return fmt.Sprint(value)
	}
	for _, name := range variables {
		if s.env[name] == "" {
			continue
		}
		if s.inherited != nil {
			s.inherited[key] = s.env[name]
		}
		return s.env[name]
	}
	return ""
}

// AddressOf works out where a backend keeps a workspace's state. The local backend's paths must be absolute.
func AddressOf(kind string, values map[string]any, workspace string, env process.Env) Address {
	return settings{values: values, env: env}.address(kind, workspace)
}

func (s settings) address(kind, workspace string) Address {
	// named gives text for any workspace but the default one.
	named := func(text string) string {
		if workspace == DefaultWorkspace {
			return ""
		}
		return text
	}
	switch kind {
	case LocalBackend:
		return Address{
			Name: filepath.Clean(
				cmp.Or(named(filepath.Join(s.get("workspace_dir"), workspace, "terraform.tfstate")), s.get("path")),
			),
		}
	case "s3":
		folder := named(path.Join(cmp.Or(s.get("workspace_key_prefix"), "env:"), workspace))
		server := s.get("endpoints.s3")
		if server == "" {
			server = s.get("endpoint", "AWS_ENDPOINT_URL_S3", "AWS_S3_ENDPOINT", "AWS_ENDPOINT_URL")
		}
		return Address{"s3://" + path.Join(s.get("bucket"), folder, s.get("key")), host(server)}
	case "gcs":
		server := s.get(
			"storage_custom_endpoint",
			"GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT",
			"GOOGLE_STORAGE_CUSTOM_ENDPOINT",
		)
		return Address{"gs://" + path.Join(s.get("bucket"), s.get("prefix"), workspace+".tfstate"), host(server)}
	case "azurerm":
		return Address{
			Name: "azurerm://" + path.Join(
				s.get("storage_account_name"),
				s.get("container_name"),
				s.get("key")+named("env:"+workspace),
			),
		}
	case "consul":
		return Address{
			"consul://" + path.Join(s.get("datacenter"), s.get("path")+named("-env:"+workspace)),
			host(s.get("address", "CONSUL_HTTP_ADDR")),
		}
	case "pg":
		schema := cmp.Or(s.get("schema_name", "PG_SCHEMA_NAME"), "terraform_remote_state")
		table := cmp.Or(s.get("table_name", "PG_TABLE_NAME"), "states")
		return Address{
			Name: "pg://" + path.Join(database(s.get("conn_str", "PG_CONN_STR"), s.env), schema, table, workspace),
		}
	case "http":
		return Address{Name: secret.WithoutCredentials(s.get("address", "TF_HTTP_ADDRESS"))}
	case "kubernetes":
		name := path.Join(
			cmp.Or(s.get("namespace", "KUBE_NAMESPACE"), "default"),
			"tfstate-"+workspace+"-"+s.get("secret_suffix"),
		)
		cluster := cmp.Or(
			host(s.get("host", "KUBE_HOST")),
			s.get("config_context", "KUBE_CTX"),
			s.get("config_path", "KUBE_CONFIG_PATH"),
		)
		return Address{"kubernetes://" + name, cluster}
	case "remote", "cloud":
		name := cmp.Or(s.get("workspaces.name"), s.get("workspaces.prefix")+workspace)
		server := cmp.Or(s.get("hostname", "TF_CLOUD_HOSTNAME"), "app.terraform.io")
		return Address{Name: "remote://" + path.Join(server, s.get("organization", "TF_CLOUD_ORGANIZATION"), name)}
	case "oss", "cos", "oci":
		folder := path.Join(
			s.get("namespace"),
			s.get("bucket"),
			s.get("prefix"),
			named(path.Join(s.get("workspace_key_prefix"), workspace)),
		)
		return Address{Name: kind + "://" + path.Join(folder, cmp.Or(s.get("key"), "terraform.tfstate"))}
	}
	// Of a backend that we do not know, any setting may be part of the address.
	public := secret.Public(s.values)
	parts := []string{workspace}
	for _, key := range slices.Sorted(maps.Keys(public)) {
		parts = append(parts, fmt.Sprint(key, "=", public[key]))
	}
	return Address{Name: kind + "://" + strings.Join(parts, ",")}
}

func host(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" {
		return strings.ToLower(parsed.Host)
	}
	return strings.ToLower(strings.TrimRight(address, "/"))
}

var connectionPair = regexp.MustCompile(`(\w+)\s*=\s*(?:'((?:\\.|[^'])*)'|(\S+))`)

// database reads the server and the database from either form of a PostgreSQL connection string.
func database(connection string, env process.Env) string {
	values := map[string]any{}
	if parsed, err := url.Parse(connection); err == nil && strings.HasPrefix(parsed.Scheme, "postgres") {
		values["host"] = parsed.Hostname()
		values["port"] = parsed.Port()
		values["user"] = parsed.User.Username()
		values["dbname"] = strings.TrimPrefix(parsed.Path, "/")
		for key := range parsed.Query() {
			values[key] = parsed.Query().Get(key)
		}
	} else {
		for _, pair := range connectionPair.FindAllStringSubmatch(connection, -1) {
			values[pair[1]] = pair[2] + pair[3]
		}
	}
	s := settings{values: values, env: env}
	server := strings.ToLower(cmp.Or(s.get("host", "PGHOST"), "localhost")) + ":" + cmp.Or(
		s.get("port", "PGPORT"),
		"5432",
	)
	return path.Join(server, cmp.Or(s.get("dbname", "PGDATABASE"), s.get("user", "PGUSER", "USER")))
}
