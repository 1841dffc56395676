package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/watershed/watershed/internal/restclient"
	"github.com/watershed/watershed/internal/secret"
	"github.com/watershed/watershed/internal/term"
)

// choice is a flag with a few allowed values, in any letter case.
type choice struct {
	value   string
	allowed []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if c.value = strings.ToLower(value); !slices.Contains(c.allowed, c.value) {
		return fmt.Errorf("it is one of %s", strings.Join(c.allowed, ", "))
	}
	return nil
}

// choiceFlag adds a flag whose default is the first allowed value.
func choiceFlag(cmd *cobra.Command, name, usage string, allowed ...string) *string {
	c := &choice{allowed[0], allowed}
	cmd.Flags().Var(c, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return &c.value
}

// formatFlag adds --format, with text, json and any others.
func formatFlag(cmd *cobra.Command, others ...string) *string {
	return choiceFlag(cmd, "format", "output format", append([]string{"text", "json"}, others...)...)
}

func printJSON[T any](cmd *cobra.Command, value T) error {
	encoder := json.NewEncoder(cmd.OutOrStdout())
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func stdout(cmd *cobra.Command) term.Printer { return term.New(cmd.OutOrStdout()) }
func stderr(cmd *cobra.Command) term.Printer { return term.New(cmd.ErrOrStderr()) }

// showProgress says what is being waited for, if that takes over two seconds.
// Call the result when the wait is over.
func showProgress(cmd *cobra.Command, what string) (done func()) {
	said := make(chan struct{})
	timer := time.AfterFunc(2*time.Second, func() {
		defer close(said)
		stderr(cmd).Linef(term.Dim, "%s ...", what)
	})
	return func() {
		if !timer.Stop() {
			<-said
		}
	}
}

// serverFlags say how to reach a running Watershed.
type serverFlags struct{ url, tokenFile, caFile string }

func addServerFlags(cmd *cobra.Command) *serverFlags {
	var s serverFlags
	cmd.Flags().StringVar(&s.url, "server", "http://127.0.0.1:8080", "address of a running Watershed")
	cmd.Flags().StringVar(&s.tokenFile, "token-file", "", "file with the server's token (or set WATERSHED_TOKEN)")
	cmd.Flags().StringVar(&s.caFile, "ca-file", "", "PEM file with the authority of the server's certificate")
	return &s
}

func (s *serverFlags) client() (*restclient.Client, error) {
	config := restclient.Config{URL: s.url, Token: tokenFrom(s.tokenFile, "WATERSHED_TOKEN"), Timeout: 10 * time.Minute}
	config.TLS.CAFile = s.caFile
	if !strings.Contains(config.URL, "://") {
		config.URL = "http://" + config.URL
	}
	client, err := restclient.New(config)
	if err != nil {
		return nil, fmt.Errorf("--server: %w", err)
	}
	return client, nil
}

func tokenFrom(file, variable string) secret.Value {
	if file != "" {
		return secret.File(file)
	}
	return secret.Literal(os.Getenv(variable))
}

// needs wants at least one argument, and says what it is.
func needs(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("%s needs %s; see `%s --help`", cmd.Name(), what, cmd.CommandPath())
		}
		return nil
	}
}
