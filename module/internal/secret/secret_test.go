package secret

import (
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestRedact(t *testing.T) {
	var secrets Set
	secrets.Add([]any{"value", "on", true, json.Number("48151623"), "correct horse battery", `{"key": "inner-key"}`})
	secrets.AddCredentials(map[string]any{
		"bucket": "public-name", "key": "state-path", "secret_key": "aws-secret",
		"address": "https://me:p%40ssword@host/x?token=query-token", "assume_role": map[string]any{"web_identity_token": "identity"},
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
		"https://user:MARK@host/a":    "https://user:" + Mask + "@host/a",
		"https://MARK@host/a":         "https://" + Mask + "@host/a",
		"https://host/a?token=MARK":   "https://host/a?token=" + Mask,
		"ssh://deploy@host/infra.git": "ssh://deploy@host/infra.git",
	} {
		var secrets Set
		secrets.AddURL(address)
		if got := secrets.Redact(address); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
