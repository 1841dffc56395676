package cli

import (
	"net/http"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"
)

func manifestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "manifest",
		Short:   "Print a starting watershed.yaml, from the groups and producers that a server sees",
		Example: "  watershed manifest > watershed.yaml",
		Args:    cobra.NoArgs,
	}
	format, server := formatFlag(cmd), addServerFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		draft, err := askRaw(cmd, server, http.MethodGet, "/api/manifest", nil)
		if err != nil {
			return err
		}
		if *format != "json" {
			_, err = cmd.OutOrStdout().Write(draft)
			return err
		}
		var document map[string]any
		if err := yaml.Unmarshal(draft, &document); err != nil {
			return err
		}
		return printJSON(cmd, document)
	}
	return cmd
}
