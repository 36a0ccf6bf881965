return {
  tui = function(api)
    api.command.register({
      id = "shout.draft",
      run = function()
        api.prompt.set(api.prompt.get():upper())
      end,
    })
  end,
}
