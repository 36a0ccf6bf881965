-- The plugin manager: a list with each one's state, load time and error, and keys to change them.

local ui = vireo.ui

local ID = "vireo.manager"
local ROUTE = "plugins"
local HINTS = { "toggle", "reload", "install" }

local selected = 1
---Whether the next install goes in the user's config, rather than the project's.
local is_global = false

---@param plugin vireo.Plugin
---@return string mark
---@return string style
---@return string state
local function state_of(plugin)
  if plugin.error then
    return "✗", "level.error", "failed"
  elseif plugin.active then
    return "●", "level.success", ("%.1f ms"):format(plugin.load_ms)
  end
  return "○", "ui.muted", plugin.lazy and "lazy" or plugin.enabled and "starting" or "disabled"
end

---@param id string
---@param meaning string
---@return vireo.Element|false
local function hint(id, meaning)
  local key = vireo.keymap.print(id)
  return key and ui.text({ { key, "ui.key_hint" }, " " .. meaning }) or false
end

---@return vireo.Element
local function render()
  local plugins, rows, hints = vireo.plugins.list(), {}, {}
  for at, plugin in ipairs(plugins) do
    local mark, style, state = state_of(plugin)
    local source = plugin.source == "builtin" and "built in" or plugin.spec
    rows[at] = ui.row({
      ui.text({ { mark, style }, " " .. plugin.id }, { width = 26 }),
      ui.text(
        { { source .. (plugin.version and " " .. plugin.version or ""), "ui.muted" } },
        { grow = true }
      ),
      ui.text({ { state, plugin.error and style or "ui.muted" } }),
    }, { separator = " " })
  end
  for at, name in ipairs(HINTS) do
    hints[at] = hint("plugins." .. name, name)
  end
  hints[#hints + 1] = hint("plugins.scope", is_global and "for all projects" or "for this project")
  hints[#hints + 1] = hint("route.close", "back")
  local problem = plugins[selected] and plugins[selected].error
  return ui.column({
    ui.text({ { "Plugins", "ui.title" } }),
    ui.list(rows, { selected = selected, grow = true, height = 3 }),
    problem and ui.text({ { problem, "level.error" } }, { wrap = true }) or false,
    ui.row(hints, { separator = "  " }),
  }, { gap = 1 })
end

---@param action fun(id: string): any
local function on_selected(action)
  local plugin = vireo.plugins.list()[selected]
  if plugin.id == ID then
    return ui.toast("The manager cannot stop itself. :plugin can.", { level = "warning" })
  end
  action(plugin.id)
end

---A plugin that fails to start is reported by vireo itself.
---@param id string
local function toggle(id)
  local plugin = vireo.plugins.list()[selected]
  local ok, refusal =
    pcall((plugin.active or plugin.lazy) and vireo.plugins.deactivate or vireo.plugins.activate, id)
  if not ok then
    ui.toast(
      tostring(refusal):match("vireo%.plugins%.%a+: (.*)") or tostring(refusal),
      { level = "error" }
    )
  end
end

local function install()
  local title = is_global and "Install for all projects" or "Install for this project"
  local spec =
    ui.prompt(title, { help = "OWNER/REPO or a git URL, with @VERSION if you like, or a path" })
  if not spec or spec == "" then
    return
  end
  ui.toast("Installing " .. spec .. "…")
  local installed, problem = vireo.plugins.install(spec, { global = is_global })
  if not installed then
    return ui.toast(problem or "it was not installed", { level = "error" })
  elseif not installed.trusted then
    return ui.toast(
      installed.name .. " is listed, but this project is not trusted: run `vireo trust`.",
      {
        level = "warning",
      }
    )
  end
  local loaded, why = vireo.plugins.add(installed.spec)
  if loaded then
    ui.toast(installed.name .. " is installed.")
  else
    ui.toast(installed.name .. " is installed, but not running: " .. why, { level = "warning" })
  end
end

---@param by integer
---@return fun(ctx: vireo.Context)
local function mover(by)
  return function(ctx)
    selected = math.max(math.min(selected + by * ctx.count1, #vireo.plugins.list()), 1)
  end
end

---@type vireo.Module
return {
  id = ID,
  tui = function(api)
    local function command(name, title, run)
      api.command.register({ id = "plugins." .. name, title = title, hidden = true, run = run })
    end
    api.route.register(ROUTE, render)
    api.command.register({
      id = "plugins.open",
      title = "Manage plugins",
      slash = "plugins",
      run = function()
        api.route.navigate(ROUTE)
      end,
    })
    api.command.register({ id = "plugins.install", title = "Install a plugin", run = install })
    command("next", "Next plugin", mover(1))
    command("previous", "Previous plugin", mover(-1))
    command("toggle", "Start or stop the plugin", function()
      on_selected(toggle)
    end)
    command("reload", "Reload the plugin", function()
      on_selected(api.plugins.reload)
    end)
    command("scope", "Install for this project, or for all", function()
      is_global = not is_global
    end)

    -- A keymap that the user has written from nothing has only their keys.
    local keymap = api.config.get().keymap
    if keymap ~= "default" and keymap ~= "modeless" then
      return
    end
    api.keymap.group("<leader>p", "plugins")
    api.keymap.defaults({ ["plugins.open"] = "<leader>pp", ["plugins.install"] = "<leader>pi" })
    api.keymap.defaults({
      ["plugins.next"] = { "j", "<Down>" },
      ["plugins.previous"] = { "k", "<Up>" },
      ["plugins.toggle"] = "<CR>",
      ["plugins.reload"] = "r",
      ["plugins.install"] = "i",
      ["plugins.scope"] = "s",
    }, nil, { scope = ROUTE })
  end,
}
