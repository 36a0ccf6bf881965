local jottings = require("jottings")

local function commands(api, options)
  api.command.register({
    id = "jot.add",
    title = "Jot something down",
    description = "It is kept between runs",
    category = "Jot",
    suggested = true,
    slash = { "jot", "j" },
    complete = { "later" },
    run = function(ctx)
      jottings.add(ctx.args ~= "" and ctx.args or api.ui.prompt("Jot what?"))
    end,
  })
  api.command.register({
    id = "jot.take",
    title = "Jot text down",
    kind = "operator",
    run = function(ctx)
      jottings.add(ctx.range.text)
    end,
  })
  api.command.register({
    id = "jot.quote",
    run = function()
      api.prompt.set((api.event.send("quote", { text = api.ui.select(jottings.all()) })))
    end,
  })
  api.command.register({
    id = "jot.open",
    run = function()
      api.route.navigate("jottings", { selected = 1 })
    end,
  })
  api.command.register({
    id = "jot.clear",
    hidden = true,
    enabled = function()
      return #jottings.all() > 0
    end,
    run = function()
      if api.ui.confirm("Clear them all?") then
        api.kv.set("jot.all", nil)
      end
    end,
  })
  api.keymap.group("<leader>x", "jot")
  api.keymap.defaults({ ["jot.open"] = "<leader>xo", ["jot.clear"] = "<leader>xc" }, options.keys)
  api.keymap.set({ "n", "x" }, "gj", { cmd = "jot.take" }, { scope = "prompt" })
end

local function views(api, options)
  local ui, turns = api.ui, 0
  api.event.on("turn_ended", function(event)
    turns = turns + (event.outcome.kind == "completed" and 1 or 0)
  end)
  api.event.on("jot.added", function(jotting)
    api.register.set("j", jotting.text)
  end)
  api.slots.register("app", function()
    local counts = { { "turns ", "ui.muted" }, { turns, { bold = true } } }
    return ui.row({ ui.text(options.heading), ui.text(counts) }, { separator = " / " })
  end, { order = 10 })
  api.route.register("jottings", function(props)
    local list = ui.list(jottings.all(), { selected = props.params.selected, grow = true })
    return ui.border(ui.column({ ui.markdown("So **far**:"), ui.rule(), list }), { title = "Jot" })
  end)
  api.buf.render_tool("jot_add", function(call)
    return { subject = "«" .. call.arguments.text .. "»" }
  end)
end

return {
  tui = function(api, options, meta)
    commands(api, options)
    views(api, options)
    api.event.receive("add", function(data)
      jottings.add(data.text)
    end)
    api.kv.set("jot.loads", meta.load_count)
    api.lifecycle.on_dispose(function()
      api.kv.set("jot.disposed", true)
    end)
  end,
}
