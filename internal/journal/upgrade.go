package journal

import "dsr/orchestrator"

// upgrade fills in what the first release left to be inferred from the name of a run's command.
func upgrade(info *orchestrator.RunInfo) {
	switch info.Command {
	case "batch":
		info.Reusable = true
	case "merge":
		info.Adopted = true
	case "run", "plan":
		info.PrintsAnswer = true
	}
}
