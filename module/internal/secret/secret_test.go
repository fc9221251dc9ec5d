package secret

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
)

func TestRedact(t *testing.T) {
	var secrets Set
	secrets.Add([]any{"value", "on", true, json.Number("48151623"), "correct horse battery", `{"key": "inner-key"}`})
	secrets.AddCredentials(map[string]any{
		"bucket":      "public-name",
		"key":         "state-path",
		"secret_key":  "aws-secret",
		"address":     "https://me:p%40ssword@host/x?token=query-token",
		"assume_role": map[string]any{"web_identity_token": "identity"},
	})
	for text, want := range map[string]string{
		"a value is on, true":          "a * is on, true",
		"pin = 48151623":               "pin = *",
		"correct\n  horse\nbattery!":   "*!",
		`key = "inner-key"`:            `key = "*"`,
		"public-name state-path":       "public-name state-path",
		"aws-secret identity":          "* *",
		"p%40ssword p@ssword":          "* *",
		"GET /x?token=query-token 401": "GET /x?token=* 401",
	} {
		if got := secrets.Redact(text); got != strings.ReplaceAll(want, "*", Mask) {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

func TestNoSpellingOfASecretSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	joints := []string{`"`, `\`, "\n", "\r\n", " ", "\t", "<", "é", "'", "${"}
	for range 500 {
		value := "MARK"
		for range random.IntN(5) {
			value += joints[random.IntN(len(joints))] + "MARK" + strconv.Itoa(random.IntN(99))
		}
		var secrets Set
		secrets.Add(value)
		asJSON, _ := json.Marshal(value)
		for _, spelling := range []string{value, strconv.Quote(value), string(asJSON), strings.ReplaceAll(value, "\n", "\n    + ")} {
			if got := secrets.Redact("a = " + spelling); strings.Contains(got, "MARK") {
				t.Fatalf("%q left %q", spelling, got)
			}
		}
	}
}

func TestCredentialsInAnAddress(t *testing.T) {
	for address, want := range map[string]string{
		"https://user:MARK@host/a":            "https://user:" + Mask + "@host/a",
		"https://MARK@host/a":                 "https://" + Mask + "@host/a",
		"https://host/a?token=MARK":           "https://host/a?token=" + Mask,
		"https://MARK:x-oauth-basic@host/a":   "https://" + Mask + ":" + Mask + "@host/a",
		"https://MARK:@host/a":                "https://" + Mask + "@host/a",
		"git::https://me:MA@RK@host/a?ref=v1": "git::https://me:" + Mask + "@host/a?ref=v1",
		"https://me:MA/RK@host/a":             "https://me:" + Mask + "@host/a",
		"https://host/a?sv=1&sig=MARK":        "https://host/a?sv=1&sig=" + Mask,
		"https://host/a?key=prod":             "https://host/a?key=prod",
		"https://host/a#access_token=MARK":    "https://host/a#access_token=" + Mask,
		"ssh://deploy@host/infra.git":         "ssh://deploy@host/infra.git",
	} {
		var secrets Set
		secrets.AddURL(address)
		if got := secrets.Redact(address); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnEncodingIsFoundAtAnyOffset(t *testing.T) {
	const password = "p@ss w/rd?+~4711"
	var secrets Set
	secrets.Add(password)
	for _, before := range []string{"", "u:", "me:", "user:"} {
		got := secrets.Redact(base64.StdEncoding.EncodeToString([]byte(before + password + "@db")))
		if left := strings.Replace(got, Mask, "", 1); len(left) > 16 {
			t.Errorf("after %q, %q is left", before, got)
		}
	}
	if got := secrets.Redact(url.QueryEscape(password)); got != Mask {
		t.Errorf("got %q", got)
	}
}

func TestMaskingTwiceChangesNothing(t *testing.T) {
	var secrets Set
	secrets.Add([]any{"value", "name"})
	type page struct{ Name string }
	once := Masked(&secrets, map[string]page{`a["name"]`: {"the value of pg://me:other@db"}})
	want := map[string]page{`a["` + Mask + `"]`: {"the " + Mask + " of pg://me:" + Mask + "@db"}}
	if twice := Masked(&secrets, once); !maps.Equal(once, want) || !maps.Equal(twice, want) {
		t.Errorf("got %v, then %v", once, twice)
	}
}

func TestAVaultsValueIsMaskedAndDecidesNothing(t *testing.T) {
	var secrets Set
	secrets.AddByOrigin("acme-state")
	if !secrets.Holds("acme-state") || secrets.HoldsDeclared("acme-state") {
		t.Error("it is not known by its origin alone")
	}
	secrets.Add("acme-state")
	if !secrets.HoldsDeclared("acme-state") {
		t.Error("declaring it changed nothing")
	}
}

func TestOrdinaryWordsStayReadable(t *testing.T) {
	var secrets Set
	secrets.Add([]any{"prod", "create", "terraform", json.Number("5432"), "it's"})
	secrets.Spare("prod/db")
	for text, want := range map[string]string{
		"create terraform_data.prod_db":           "create terraform_data.prod_db",
		"products-prod of prod/db":                "products-* of prod/db",
		`"a\nprod" ab5432cd db:5432`:              `"a\n*" ab5432cd db:*`,
		`'it'"'"'s'`:                              "'*'",
		"abfss://production-datalake-raw@account": "abfss://production-datalake-raw@account",
	} {
		if got := secrets.Redact(text); got != strings.ReplaceAll(want, "*", Mask) {
			t.Errorf("%q gave %q", text, got)
		}
	}
	if got, _ := secrets.RedactValue(map[string]any{"prod-a": 1, "5432-a": 2}).(map[string]any); len(got) != 2 {
		t.Errorf("an entry is lost: %v", got)
	}
}
