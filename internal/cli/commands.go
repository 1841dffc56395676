package cli

import "github.com/spf13/cobra"

func commands() []*cobra.Command {
	return []*cobra.Command{
		demoCommand(), runCommand(), scanCommand(), doctorCommand(), checkCommand(), impactCommand(), traceCommand(), lagCommand(),
		coverageCommand(), manifestCommand(), openLineageCommand(), selfCheckCommand(), rebuildCommand(), exportCommand(), importCommand(), topologyCommand(),
	}
}
