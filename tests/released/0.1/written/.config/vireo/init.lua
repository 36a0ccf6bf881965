vireo.o.textwidth = 72
vireo.command.register({
  id = "mine.sign",
  title = "Sign the draft",
  run = function()
    vireo.buf.set_lines(0, -1, -1, { (require("signature")) })
  end,
})
vireo.keymap.set("i", "<C-l>", function()
  return vireo.state.model().agent
end, { expr = true, desc = "Name the agent", scope = "prompt" })
