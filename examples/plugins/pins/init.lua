-- Pinned prompts: a panel in the sidebar, and a route with keys of its own.

local ui = vireo.ui
local pins, selected = vireo.kv.get("pins.all", {}), 1

local function save()
  selected = math.max(math.min(selected, #pins), 1)
  vireo.kv.set("pins.all", pins)
end

---@return vireo.Content
local function panel()
  return #pins > 0 and ui.column({ ui.text({ { "Pins", "ui.title" } }), ui.column(pins) })
end

---@return vireo.Content
local function view()
  local hint = ("%s use  %s remove"):format(
    vireo.keymap.print("pins.use"),
    vireo.keymap.print("pins.remove")
  )
  return ui.column({
    ui.rule({ title = "Pins", hint = hint }),
    #pins > 0 and ui.list(pins, { selected = selected, grow = true }) or "Nothing is pinned.",
  })
end

---@type vireo.Module
return {
  ---@param options { keys?: table<string, string|false> }
  tui = function(api, options)
    api.slots.register("sidebar_content", panel, { order = 450 })
    api.route.register("pins", view)

    api.command.register({
      id = "pins.add",
      title = "Pin a prompt",
      slash = "pin",
      run = function(ctx)
        local text = ctx.args ~= "" and ctx.args or ui.prompt("Pin")
        if text and text ~= "" then
          table.insert(pins, text)
          save()
        end
      end,
    })
    api.command.register({
      id = "pins.open",
      title = "Open the pins",
      run = function()
        api.route.navigate("pins")
      end,
    })
    api.keymap.group("<leader>x", "pins")
    api.keymap.defaults({ ["pins.add"] = "<leader>xa", ["pins.open"] = "<leader>xp" }, options.keys)

    ---A command that has its key only in the route.
    local function in_view(name, key, title, run)
      local function has_pins()
        return #pins > 0
      end
      api.command.register({
        id = "pins." .. name,
        title = title,
        hidden = true,
        enabled = has_pins,
        run = run,
      })
      api.keymap.set("n", key, { cmd = "pins." .. name }, { scope = "pins" })
    end
    in_view("next", "j", "Next pin", function(ctx)
      selected = math.min(selected + ctx.count1, #pins)
    end)
    in_view("previous", "k", "Previous pin", function(ctx)
      selected = math.max(selected - ctx.count1, 1)
    end)
    in_view("use", "<CR>", "Put it in the prompt", function()
      api.prompt.set(pins[selected])
      api.prompt.focus()
    end)
    in_view("remove", "x", "Remove it", function()
      if ui.confirm("Remove this pin?") then
        table.remove(pins, selected)
        save()
      end
    end)
  end,
}
