-- `marchland completion`: completion for a shell, made from the commands' own declarations.
local cli = require("marchland.cli")

---@type marchland.cli.Command
return {
  summary = "Print a shell's completion script.",
  declare = function(command)
    command:description(
      "Prints a script that completes commands and options. Installing Marchland puts it in "
        .. 'place. From a checkout, in bash: eval "$(marchland completion bash)"'
    )
    command:argument("shell", "The shell."):choices({ "bash", "zsh", "fish" })
  end,
  run = function(args)
    local parser = cli.parser()
    print(parser[("get_%s_complete"):format(args.shell)](parser))
    return 0
  end,
}
