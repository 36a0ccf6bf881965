return {
  id = "late",
  tui = function(api)
    api.command.register({
      id = "late.greet",
      run = function()
        api.prompt.set("Better late.")
      end,
    })
  end,
}
