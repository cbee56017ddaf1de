package cli

import "io"

// completionScripts make a shell ask satay itself, which answers when it finds the command line in COMP_LINE.
var completionScripts = map[string]string{
	"bash": "complete -o default -C satay satay\n",
	"zsh":  "autoload -U +X bashcompinit && bashcompinit\ncomplete -o default -C satay satay\n",
	"fish": "complete -c satay -f -a '(COMP_LINE=(commandline -cp) satay)'\n",
}

type completion struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of ${enum}."`
}

func (c *completion) Help() string {
	return `Put eval "$(satay completion bash)" in ~/.bashrc, the same with zsh in ~/.zshrc after compinit, ` +
		`or satay completion fish | source in fish's config.fish.`
}

func (c *completion) Run(out console) error {
	_, err := io.WriteString(out.stdout, completionScripts[c.Shell])
	return err
}
