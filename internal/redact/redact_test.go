package redact

import "testing"

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"mongodb://u:p@ss/w@db:1/x":                    "mongodb://db:1/x",
		"https://token@host/x":                         "https://host/x",
		"jdbc:postgresql://db:1/x?user=a@b&password=c": "jdbc:postgresql://db:1/x?user=a@b&password=[redacted]",
		"jdbc:sqlserver://db;password={a;b};x=1":       "jdbc:sqlserver://db;password=[redacted];x=1",
		"jdbc:oracle:thin:u/p@db:1521/x":               "jdbc:oracle:thin:@db:1521/x",
		`required username="u" password="a b";`:        `required username="u" password=[redacted];`,
	} {
		if got := Text(text); got != want {
			t.Errorf("%s gives %s", text, got)
		}
	}
	if Value("database.password", "x") != Mask || Value("key.converter", "x") != "x" {
		t.Error("keys are misjudged")
	}
}
