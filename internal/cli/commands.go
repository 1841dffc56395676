package cli

import "github.com/spf13/cobra"

func commands() []*cobra.Command {
	return []*cobra.Command{
		demoCommand(), runCommand(), scanCommand(), lagCommand(),
		coverageCommand(), manifestCommand(), selfCheckCommand(), rebuildCommand(), topologyCommand(),
	}
}
