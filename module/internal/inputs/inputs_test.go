package inputs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfgate/tfgate/module/internal/tfconfig"
	"github.com/tfgate/tfgate/module/internal/tree"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(
		os.MkdirAll(filepath.Dir(path), 0o700),
		os.WriteFile(path, []byte(content), 0o600),
	); err != nil {
		t.Fatal(err)
	}
}

// setOf gives the set of the stack s, which has this configuration, in a small tree.
func setOf(t *testing.T, text string) Set {
	t.Helper()
	root := tree.Resolved(t.TempDir())
	name := "s/main.tf"
	if strings.HasPrefix(text, "{") {
		name += ".json"
	}
	for name, content := range map[string]string{
		name: text, "s/now.tpl": "${timestamp()}", "s/self.tpl": `${templatefile("self.tpl", {})}`,
		"s/own.sh": "", "s/a b": "",
		"d/a.txt": "", "d/b.txt": "", "lib/common.sh": "", "far/away.sh": "",
		"bin/run.sh": "# not ../d/b.txt\n. \"$(dirname \"$0\")/../lib/common.sh\"; cat ../d/a.txt; sh ../bin/run.sh",
		"m/main.tf":  "variable \"p\" { default = null }\nlocals { x = file(var.p) }",
	} {
		write(t, filepath.Join(root, name), content)
	}
	module, err := tfconfig.Load(filepath.Join(root, "s"), nil)
	if err != nil {
		t.Fatal(err)
	}
	return Of(Node{Module: module, DataDir: root, Workspace: "blue", Values: module.Defaults(), Root: ".."})
}

func local(expression string) string { return "locals { x = " + expression + " }\n" }
func resource(body string) string    { return "resource \"a_b\" \"c\" {\n" + body + "\n}\n" }
func provisioner(body string) string {
	return resource("provisioner \"local-exec\" {\n" + body + "\n}")
}
func command(text string) string { return provisioner("command = " + text) }

func pathsOf(reads []Read) string {
	var paths []string
	for _, read := range reads {
		paths = append(paths, filepath.Join(read.Path, read.Glob))
	}
	return strings.Join(paths, " ")
}

func TestWhatAConfigurationReads(t *testing.T) {
	for _, c := range []struct{ text, reads, unknown string }{
		{local(`core::filemd5("../d/${terraform.workspace}")`), "../d/blue", ""},
		{local(`true ? "" : try(file("../d/a.txt"), "")`), "../d/a.txt", ""},
		{local(`file(join("/", [path.module, "..", "d", "a.txt"]))`), "../d/a.txt", ""},
		{local(`file("${path.cwd}/../d/a.txt")`), "../d/a.txt", ""},
		{local(`file("../d/${strrev("a")}")`), "", "../d"},
		{local(`[for f in a_b.c.names : file("../d/${f}")]`), "", "../d"},
		{local(`[for l in [["a"], a_b.c.names] : [for f in l : file("../d/${f}")]]`), "../d/a", "../d"},
		{local(`[for var in [{ p = "../d/b.txt" }] : file(var.p)]`), "../d/b.txt", ""},
		{local(`"%{ for f in ["a"] }${file("../${f}")}%{ endfor }"`), "../a", ""},
		{local(`file(local.x)`), "", ".."},
		{local(`fileset("../d", a_b.c.glob)`), "", "../d"},
		{resource(`for_each = fileset("../d", "*.none")`), "../d/*.none", ""},
		{resource("for_each = fileset(\"../d\", \"a*\")\nx = file(\"../d/${each.key}\")"), "../d/a* ../d/a.txt", ""},
		{resource("count = 2\nb {\nx = file(\"../${count.index}\")\n}"), "../0 ../1", ""},
		{resource("dynamic \"b\" {\nfor_each = [1]\ncontent { x = file(\"../d/${b.value}\") }\n}"), "", "../d"},
		{resource(`chart = "../d"`), "../d", ""},
		{resource(`source = a_b.d.big ? "../d/a.txt" : "../d/b.txt"`), "../d/a.txt ../d/b.txt", ""},
		{resource(`source = "../d/${a_b.d.name}"`), "", "../d"},
		{resource(`path = "/"`), "", ""},
		{resource(`key = file("/etc/hostname")`), "", ""},
		{`resource "local_file" "f" { filename = "../d/a.txt" }`, "", ""},
		{`data "local_file" "f" { filename = "../d/a.txt" }`, "../d/a.txt", ""},
		{`module "m" { source = "../m" }`, "", ""},
		{"module \"m\" {\nsource = \"../m\"\np = \"../d/a.txt\"\n}", "../d/a.txt", ""},
		{`{"resource": {"a_b": {"c": {"source": "${path.module}/../d/a.txt"}}}}`, "../d/a.txt", ""},
	} {
		set := setOf(t, c.text)
		if pathsOf(set.Reads) != c.reads || strings.Join(set.Unknown, " ") != c.unknown {
			t.Errorf("%s\nreads %q, unknown %q", c.text, pathsOf(set.Reads), set.Unknown)
		}
	}
}

func TestWhatACommandReads(t *testing.T) {
	for _, c := range []struct{ text, reads, around string }{
		{command(`"echo ${a_b.d.ip} >>../d/a.txt; curl http://${a_b.d.ip}/x"`), "", "."},
		{command(`"sh own.sh 'a b' --in=../d/a.txt @../d/b.txt"`), "../d/a.txt ../d/b.txt a b own.sh", "."},
		{command(`format("sh %v/%v/far/away.sh", path.module, "..")`), "../far/away.sh", ". ../far"},
		{command(`"bash -c 'sh ../far/away.sh ${a_b.d.id}'"`), "../far/away.sh", ". ../far"},
		{command(`"../bin/run.sh"`), "../bin/run.sh ../d/a.txt ../lib/common.sh", ". ../bin ../lib"},
		{command(`"cd ../far && sh away.sh"`), "../far/away.sh", ". ../far"},
		{command(`"cd $(git rev-parse --show-toplevel); sh far/away.sh"`), "../far/away.sh", ". .. ../far"},
		{command(`"cd ../d; echo $(cat a.txt)"`), "../d/a.txt", ". ../d"},
		{command(`"cat ../d/*.txt"`), "../d/*.txt ../d/a.txt ../d/b.txt", "."},
		{command(`"tar -C .. -cf /tmp/x.tar d"`), "../d", ". .."},
		{command(`"sh ../far/${a_b.d.name}.sh"`), "", ". ../far"},
		{command(`"sh ${a_b.d.script}"`), "", ". .."},
		{command(`"sh $SCRIPT"`), "", ". .."},
		{command(`"cd ../../.. && make"`), "", ". .."},
		{provisioner("command = \"sh away.sh\"\nworking_dir = \"../far\""), "../far ../far/away.sh", ". ../far"},
		{provisioner("command = \"../far/away.sh\"\ninterpreter = [\"/bin/sh\"]"), "../far/away.sh", ". ../far"},
		{`data "external" "e" { program = ["sh", "../far/away.sh"] }`, "../far/away.sh", ". ../far"},
		{`{"resource": {"a_b": {"c": {"provisioner": [{"local-exec": {"command": "sh ../far/away.sh ${self.id}"}}]}}}}`,
			"../far/away.sh", ". ../far"},
	} {
		set := setOf(t, c.text)
		got := strings.Fields(pathsOf(set.Reads))
		want := strings.Fields(c.reads)
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) || strings.Join(set.Around, " ") != c.around || !set.RunsPrograms {
			t.Errorf("%s\nreads %q, around %q", c.text, got, set.Around)
		}
	}
}

func TestWhatElseCanChangeAPlan(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{local(`templatefile("now.tpl", {})`), "it calls timestamp()"},
		{local(`templatefile("self.tpl", {})`), "cannot be followed"},
		{local(`templatefile(a_b.c.name, {})`), "a template whose path"},
		{local(`abspath(".")`), "UsesPlace:true"},
		{local(`path.cwd`), "UsesPlace:true"},
		{local(`file("~/.ssh/key")`), "UsesPlace:false UsesHome:true"},
		{`resource "time_rotating" "r" {}`, "follows the clock"},
		{`resource "local_file" "f" {}`, "lives on one disk"},
		{`data "external" "e" {}`, "it runs a script"},
		{`data "aws_iam_policy_document" "p" {}`, "DataSources:[] Doubts:[]"},
		{`ephemeral "vault_secret" "s" {}`, "DataSources:[vault_secret.s]"},
		{"check \"c\" {\ndata \"http\" \"h\" {}\n}", "DataSources:[http.h]"},
		{"module \"m\" {\nsource = \"a/b/c\"\nversion = \"~> 1.2.0\"\n}", "module m is not pinned"},
		{"module \"m\" {\nsource = \"a/b/c\"\nversion = \"1.2.0\"\n}", "module m is not installed"},
		{`module "m" { source = "./" }`, "is not installed"},
		{"terraform {\nrequired_providers {\na = { source = \"X/a\", version = \"= 1.0.0\" }\nb = \">= 1\"\n}\n}", "ExactProviders:[x/a]"},
	} {
		if got := fmt.Sprintf("%+v", setOf(t, c.text)); !strings.Contains(got, c.want) {
			t.Errorf("%s\ngot  %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestWhatAPlanFindsInItsFolder(t *testing.T) {
	archive := func(more string) string {
		return "data \"archive_file\" \"z\" {\nsource_dir = path.module\noutput_path = \"z.zip\"\n" + more + "\n}"
	}
	for _, c := range []struct {
		text string
		want Sight
	}{
		{local(`fileset(path.module, "*")`), Surely},
		{local(`fileset("..", "**/*.tf")`), Surely},
		{local(`fileset(".", "../s/*.tf")`), Surely},
		{local(`fileset(".", "*.yml")`), Unseen},
		{local(`fileset("site", "**")`), Unseen},
		{archive(""), Surely},
		{archive(`excludes = ["*.tf"]`), Unseen},
		{`data "external" "e" { program = ["find", "."] }`, Possibly},
		{command(`"find ."`), Unseen},
	} {
		set := setOf(t, c.text)
		if got := set.Sees(filepath.Join(set.Dir, tfconfig.BackendFile)); got != c.want {
			t.Errorf("%s: %d", c.text, got)
		}
	}
}

func TestWhichEditsACoverRefuses(t *testing.T) {
	text := command(`"sh ../bin/run.sh; sh later.sh; ls ../d >>../out.txt"`)
	const remove = "remove"
	for _, c := range []struct {
		name, content  string
		isSameCheckout bool
		want           string
	}{
		{"../bin/run.sh", "edited", false, "../bin/run.sh has changed"},
		{"../lib/common.sh", "edited", false, "../lib/common.sh has changed"},
		{"../lib/common.sh", remove, false, "../lib/common.sh is gone"},
		{"../d/c.txt", "new", false, "../d/c.txt is new"},
		{"later.sh", "new", false, "later.sh is new"},
		{"own.sh", "edited", false, "own.sh has changed"},
		{"own.sh", remove, true, "own.sh is gone"},
		{"own.sh", remove, false, ""},
		{"plan.json", "new", true, ""},
		{"main.tf", "edited", true, ""},
		{"terraform.tfstate", "new", true, ""},
		{"../out.txt", "new", true, ""},
		{"../far/away.sh", "edited", true, ""},
	} {
		set := setOf(t, text)
		files := Files{Dir: set.Dir, Cache: &Cache{}, Ignores: func(string) bool { return false }}
		cover, err := files.Cover(t.Context(), set, set.Products())
		if err != nil {
			t.Fatal(err)
		}
		write(t, filepath.Join(set.Dir, c.name), c.content)
		if c.content == remove {
			_ = os.Remove(filepath.Join(set.Dir, c.name))
		}
		edits, err := files.Edits(t.Context(), cover, c.isSameCheckout)
		var got []string
		for _, edit := range edits {
			got = append(got, edit.Name+" "+edit.What)
		}
		if strings.Join(got, "; ") != c.want || err != nil {
			t.Errorf("%+v: %q, %v", c, got, err)
		}
	}
}
