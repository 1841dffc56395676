package sqljob

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/watershed/watershed/internal/redact"
	"github.com/watershed/watershed/internal/sql/token"
)

// These patterns work on text, not tokens: after one stray quote a scanner
// takes the inside of every later string for code.
var (
	quotedSetting = regexp.MustCompile("(?i)(\\bDEFINE\\s+)?(['\"`]?)([\\w.\\-/$@{}]+)(['\"`]?\\s*=\\s*)" +
		`('(?:[^']|'')*'(?:\s*'(?:[^'\n]|'')*')*|"[^"\n]*"|'[^\n]*)`)
	bareSetting = regexp.MustCompile(`(?im)(\bSET\s+'?([\w.\-]+)'?\s*=[ \t]*)([^'\s][^\n]*?)(;[ \t]*)?$`)
	address     = regexp.MustCompile(`(?i)'(?:jdbc:|[a-z][a-z0-9+.\-]*://)[^'\n]*`)
	reference   = regexp.MustCompile(`\$\{([^{}]+)\}`)
	plainRest   = regexp.MustCompile(`^[ \t]*(?:$|[\n,);]|--|/\*|[a-zA-Z]+\b[ \t\n(])`)
)

// Redact removes comments, and the secrets in options, settings and URLs.
// Every line keeps its number.
func Redact(dialect token.Dialect, text string) string {
	text = withoutComments(dialect, text)
	secretVariables, nameVariables := variablesIn(text)
	var clean strings.Builder
	for rest := text; ; {
		at := quotedSetting.FindStringSubmatchIndex(rest)
		if at == nil {
			clean.WriteString(rest)
			break
		}
		key, start, end := rest[at[6]:at[7]], at[10], at[11]
		secret := secretVariables[strings.ToUpper(key)] || isSecret(key) && !nameVariables[strings.ToUpper(key)]
		if compared := at[2] < 0 && at[4] == at[5] && isComparison(rest[:at[0]]); !secret || compared {
			// The search goes on inside the value, whose quote may be the stray one.
			clean.WriteString(rest[:start+1])
			rest = rest[start+1:]
			continue
		}
		if !plainRest.MatchString(rest[end:min(len(rest), end+64)]) { // a quote inside the secret is not doubled
			line, _, _ := strings.Cut(rest[end:], "\n")
			end += strings.LastIndexByte(line, '\'') + 1
		}
		clean.WriteString(rest[:start] + mask(rest[start:end]))
		rest = rest[end:]
	}
	text = bareSetting.ReplaceAllStringFunc(clean.String(), func(setting string) string {
		parts := bareSetting.FindStringSubmatch(setting)
		if parts == nil || !isSecret(parts[2]) && !secretVariables[strings.ToUpper(parts[2])] {
			return setting
		}
		return parts[1] + mask("") + ";"
	})
	return address.ReplaceAllStringFunc(text, redact.Text)
}

func isSecret(key string) bool {
	return redact.IsSecretKey(key) || strings.Contains(strings.ToLower(key), "header")
}

func mask(secret string) string {
	return "'" + redact.Mask + "'" + strings.Repeat("\n", strings.Count(secret, "\n"))
}

// isComparison reports whether a bare name follows a word that starts a condition.
func isComparison(before string) bool {
	words := strings.Fields(before[max(0, len(before)-32):])
	return len(words) > 0 && token.Set(" WHERE AND OR WHEN ON NOT HAVING ").Has(strings.ToUpper(words[len(words)-1]))
}

// variablesIn returns the variables that feed secrets, and those that feed only other settings.
func variablesIn(text string) (secrets, names map[string]bool) {
	secrets, names = map[string]bool{}, map[string]bool{}
	if !strings.Contains(text, "${") {
		return secrets, names
	}
	for _, setting := range quotedSetting.FindAllStringSubmatch(text, -1) {
		kept := redact.Value(setting[3], setting[5])
		for _, variable := range reference.FindAllStringSubmatch(setting[5], 64) {
			if name := strings.ToUpper(variable[1]); !strings.Contains(kept, variable[0]) {
				secrets[name] = true
			} else if strings.Contains(strings.ToLower(setting[3]), "topic") {
				names[name] = true
			}
		}
	}
	return secrets, names
}

// withoutComments keeps hints, and the columns of what follows on the line.
func withoutComments(dialect token.Dialect, text string) string {
	if dialect == "" {
		dialect = token.Flink
	}
	var clean strings.Builder
	scanner := token.Scanner{Dialect: dialect, Text: text}
	for {
		start := scanner.Offset
		t := scanner.Next()
		gap := text[start:t.Offset]
		if !strings.ContainsAny(gap, "-/") || t.Hint != "" {
			clean.WriteString(gap)
		} else {
			clean.WriteString(strings.Repeat("\n", strings.Count(gap, "\n")))
			clean.WriteString(strings.Repeat(" ", utf8.RuneCountInString(gap[strings.LastIndexByte(gap, '\n')+1:])))
		}
		if t.Kind == token.End {
			return clean.String()
		}
		clean.WriteString(t.Text)
	}
}
