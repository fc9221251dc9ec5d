package expr

import (
	"encoding/base64"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Each line has calls that work, and calls that fail.
var calls = strings.FieldsFunc(`
abs(-1.5) | ceil(1.2) | floor(-1.2) | log(8, 2) | max(1, 9) | min(1, "0") | parseint("ff", 16) | pow(2, 10) | signum(-3)
chomp("a\r\n") | format("%05.1f %q %v", 3.14, "a", [1]) | format("%d", "x") | formatlist("%s-%s", ["a", "b"], "z")
indent(2, "a\nb") | join(",", ["a", 1]) | join(",", [null]) | lower("ÄB") | upper("äß") | split(",", "a,,b") | split(",", "")
regex("(?P<x>a+)", "baa") | regex("z", "a") | regexall("a|b", "cab") | strrev("añb") | substr("héllo", -3, 2) | title("a b")
trim("?!a?", "?!") | trimprefix("aab", "a") | trimsuffix("abb", "b") | trimspace(" a\n") | basename("a/b.c") | dirname("a")
formatdate("DD MMM YYYY", "2026-01-02T03:04:05Z") | timeadd("2026-01-02T03:04:05Z", "-90m")
replace("a.b", ".", "-") | replace("a1b22", "/[0-9]+/", "<$0>") | replace("a/b", "/", "-") | replace("a", "/(/", "") | replace("ab", "", "-")
startswith("ab", "a") | endswith("ab", "a") | strcontains("ab", "") | startswith(12, 1) | startswith(null, "a")
chunklist([1, 2, 3], 2) | coalescelist([], ["a"]) | compact(["a", "", null]) | concat([1], ["a"]) | contains([1], "1")
distinct([1, 1, 2]) | element(["a", "b"], 3) | element(["a", "b"], -1) | element([], 0) | flatten([[1, [2]], 3]) | keys({b = 1, a = 2})
merge({a = 1}, null, {a = [2]}) | range(1, 7, 2) | reverse([1, "a"]) | setintersection(["a", "b"], ["b"]) | setproduct(["a"], [1, 2])
setsubtract(["a", "b"], ["a"]) | setunion(["b"], ["a"]) | slice([1, 2, 3], 1, 2) | sort(["b", "10", "9"]) | values({b = 1, a = 2})
zipmap(["a"], [1]) | zipmap(["a"], []) | alltrue([]) | alltrue(["true", true]) | alltrue([true, null]) | anytrue([null, true]) | anytrue([])
coalesce("", null, "a") | coalesce(1, "a") | coalesce(null, 0) | coalesce("") | coalesce([], ["a"]) | coalesce({}, "a") | coalesce(null, false)
index(["a", "b"], "b") | index(["a"], "z") | index([1], "1") | index(toset(["a"]), "a")
length("añb👾") | length([1, 2]) | length({a = 1}) | length(toset([1, 1])) | length(1) | length(null) | length({})
lookup({a = 1}, "a") | lookup({a = 1}, "b") | lookup({a = 1}, "b", "x") | lookup(tomap({a = "x"}), "b", 1) | lookup({a = null}, "a", 1)
lookup(tomap({a = 1}), "a", "x") | lookup({a = 1}, "b", null) | lookup(tomap({a = 1}), "b", null) | lookup([1], "0", 1)
matchkeys(["a", "b", "c"], [1, 2, 1], ["1"]) | matchkeys(["a"], ["x"], ["y"]) | matchkeys(["a"], [], [])
one([]) | one(["a"]) | one(toset(["a", "a"])) | one([1, 2]) | one("a") | sum([1, "2", 0.1]) | sum([]) | sum(["a"]) | sum(toset([1, 2]))
transpose({a = ["1", "2"], b = ["2"]}) | transpose({}) | transpose({a = [null]})
jsondecode("{\"a\": [1, null]}") | jsondecode("{") | jsonencode({a = "<é>"}) | csvdecode("a,b\n1,2") | yamldecode("a: [no, 010, x]")
yamlencode({a = [1, "b\nc"], "d e" = null}) | urlencode("a b/é~") | base64encode("é") | base64decode("w6k=") | base64decode("/w==") | base64decode("a")
md5("a") | sha1("a") | sha256("é") | sha512("a") | base64sha256("a") | base64sha512("a")
cidrhost("10.1.2.3/16", 258) | cidrhost("10.0.0.0/24", -1) | cidrhost("10.0.0.0/30", 4) | cidrhost("fd00::/56", 34) | cidrhost("x", 1) | cidrhost("10.0.0.0/8", 1.5)
cidrnetmask("172.16.0.0/12") | cidrnetmask("fd00::/8") | cidrsubnet("10.1.0.0/16", 8, 3) | cidrsubnet("fd00::/56", 16, 162)
cidrsubnet("10.0.0.0/30", 4, 0) | cidrsubnet("10.0.0.0/16", 1, 2) | cidrsubnet("10.0.0.0/16", 0, 0) | cidrsubnet("fd00::/16", 48, 1)
cidrsubnets("10.1.0.0/16", 4, 4, 8, 4) | cidrsubnets("fd00::/56", 16, 32) | cidrsubnets("10.0.0.0/24", 1, 1, 1) | cidrsubnets("10.0.0.0/8") | cidrsubnets("10.0.0.0/8", 0)
can({}.a) | try({}.a, 1) | tobool("true") | tobool("yes") | tonumber("1e3") | tostring(1.50) | tostring([]) | tostring(null)
tolist([1, "a"]) | toset(["b", "a", "b"]) | tomap({a = 1, b = "x"})
`, func(r rune) bool { return r == '\n' })

func allCalls() (all []string) {
	for _, line := range calls {
		all = append(all, strings.Split(line, " | ")...)
	}
	return all
}

func nowhere(offset int) string { return fmt.Sprint("at ", offset) }

func TestEveryFunctionGivesWhatTerraformConsoleDoes(t *testing.T) {
	var guarded []string
	for _, call := range allCalls() {
		guarded = append(guarded, `try([`+call+`], "fails")`)
	}
	text := "base64encode(jsonencode([" + strings.Join(guarded, ", ") + "]))"
	program, _ := filepath.Abs("../../../.tools/terraform/bin/terraform")
	console := exec.Command(program, "console")
	console.Dir = t.TempDir()
	console.Env = []string{"CHECKPOINT_DISABLE=1", "TF_CLI_CONFIG_FILE=/dev/null"}
	console.Stdin = strings.NewReader(text)
	printed, err := console.CombinedOutput()
	if err != nil {
		t.Fatal(err, string(printed))
	}
	parsed, err := Parse(text, nowhere)
	if err != nil {
		t.Fatal(err)
	}
	value, _ := parsed.Evaluate(nil)
	results := func(encoded string) []gjson.Result {
		decoded, _ := base64.StdEncoding.DecodeString(strings.Trim(encoded, "\"\n"))
		return gjson.ParseBytes(decoded).Array()
	}
	theirs := results(string(printed))
	ours := results(value.AsString())
	for i, call := range allCalls() {
		if theirs[i].Raw != ours[i].Raw {
			t.Errorf("%s is %s, and in Terraform %s", call, ours[i].Raw, theirs[i].Raw)
		}
	}
}

func TestEveryFunctionIsCompared(t *testing.T) {
	for name := range functions() {
		if !strings.Contains(" "+strings.Join(allCalls(), " "), " "+name+"(") {
			t.Error(name, "has no call")
		}
	}
}
