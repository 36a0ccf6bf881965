return {
  ---@param api vireo.Api
  ---@param options { greeting: string }
  tui = function(api, options)
    api.command.register({
      id = "PACKAGE.hello",
      title = "Say hello",
      run = function()
        api.ui.toast(options.greeting .. " from PACKAGE")
      end,
    })
    api.keymap.set("n", "<leader>xh", { cmd = "PACKAGE.hello" }, { desc = "Say hello" })
  end,
}
