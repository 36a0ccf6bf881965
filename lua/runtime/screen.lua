-- The parts of the screen's API that are written in Lua: elements, dialogs, and what wraps a function.

local bridge = ...
local check, pairs, pcall = bridge.check, pairs, pcall

---@param kind string
---@param field? string where its first argument goes
local function constructor(kind, field)
  return function(value, opts)
    if not field then
      opts = value
    end
    check("ui." .. kind, "opts", opts, "table", "nil")
    local element = {}
    for name, option in pairs(opts or element) do
      element[name] = option
    end
    element.type = kind
    if field then
      element[field] = value
    end
    return element
  end
end

local ELEMENTS = {
  border = constructor("border", "inner"),
  cells = constructor("cells", "items"),
  column = constructor("column", "items"),
  host_prompt = constructor("host_prompt"),
  list = constructor("list", "items"),
  markdown = constructor("markdown", "text"),
  row = constructor("row", "items"),
  rule = constructor("rule"),
  slot = constructor("slot", "name"),
  text = constructor("text", "text"),
}

local function conclude(where, ok, ...)
  if not ok then
    -- Reached by tail calls, so level 2 is whoever called the API.
    error(("vireo.%s: %s"):format(where, (tostring((...)):gsub("^%[vireo%]:%d+: ", ""))), 2)
  end
  return ...
end

---Calls `body`, and gives its error the name of the public function.
local function as(where, body, ...)
  return conclude(where, pcall(body, ...))
end

local function ignore() end

local function add_dialogs(api, bind)
  local ui, show, pick = api.ui, bind("_dialog"), bind("_pick")

  ---Waits for `ask`, or with a callback leaves that to a task.
  local function answer(where, callback, ask)
    if not callback then
      return as(where, ask)
    end
    api.spawn(function()
      callback(as(where, ask))
    end)
  end

  local function notice(text, opts, scope)
    return show(function()
      return ELEMENTS.text(text, { wrap = true })
    end, { title = opts and opts.title, scope = scope, size = "large" }) == true
  end

  function ui.alert(text, opts, on_close)
    check("ui.alert", "text", text, "string")
    return answer("ui.alert", on_close, function()
      notice(text, opts)
    end)
  end

  function ui.confirm(text, opts, on_answer)
    check("ui.confirm", "text", text, "string")
    return answer("ui.confirm", on_answer, function()
      return notice(text, opts, "confirm")
    end)
  end

  function ui.prompt(title, opts, on_answer)
    return answer("ui.prompt", on_answer, function()
      return (bind("_line")(title, opts))
    end)
  end

  local function choose(items, shown, title)
    local at = pick(shown, title)
    return at and items[at], at
  end

  function ui.pick(items, opts, on_choice)
    return answer("ui.pick", on_choice, function()
      return choose(items, items, opts and opts.title)
    end)
  end

  function ui.select(items, opts, on_choice)
    check("ui.select", "items", items, "table")
    local format, labels = opts and opts.format_item or tostring, {}
    for at, item in ipairs(items) do
      labels[at] = format(item)
    end
    return answer("ui.select", on_choice, function()
      return choose(items, labels, opts and opts.prompt)
    end)
  end

  function ui.dialog.push(render, opts)
    check("ui.dialog.push", "render", render, "function")
    return answer("ui.dialog.push", opts and opts.on_close or ignore, function()
      return show(render, opts) == true
    end)
  end

  function ui.dialog.replace(render, opts)
    check("ui.dialog.replace", "render", render, "function")
    ui.dialog.pop()
    return ui.dialog.push(render, opts)
  end
end

local function add_views(api, bind)
  for name, make in pairs(ELEMENTS) do
    api.ui[name] = make
  end

  local function opener(name)
    local function open(content, opts)
      local close, id = bind("_" .. name)(content, opts)
      if opts and opts.on_close then
        api.spawn(function()
          bind("_watch")(id)
          opts.on_close()
        end)
      end
      return close
    end
    return function(content, opts)
      return as("ui." .. name, open, content, opts)
    end
  end
  api.ui.float, api.ui.split = opener("float"), opener("split")
end

local function add_slots(api, bind)
  api.slots = {}
  function api.slots.register(name, render, opts)
    check("slots.register", "name", name, "string")
    check("slots.register", "render", render, "function")
    local function with_prompt(props)
      props.focus, props.send = api.prompt.focus, api.prompt.send
      return render(props)
    end
    return as(
      "slots.register",
      bind("_slot"),
      name,
      name:find("_prompt") and with_prompt or render,
      opts
    )
  end
end

local function add_completion(api, bind)
  function api.buf.complete(trigger, source)
    check("buf.complete", "source", source, "function")
    return as("buf.complete", bind("_complete"), trigger, function(start)
      bind("_offer")(start, source() or {})
    end)
  end
end

local function add_palette(api)
  function api.command.show()
    return api.command.trigger("palette.open")
  end
end

local function add_keys(api)
  function api.keymap.group(lhs, name, opts)
    return api.keymap.set({ "n", "x" }, lhs, { group = name }, opts)
  end

  function api.keymap.defaults(keys, overrides, opts)
    check("keymap.defaults", "keys", keys, "table")
    check("keymap.defaults", "overrides", overrides, "table", "nil")
    local chosen = {}
    for id, lhs in pairs(keys) do
      chosen[id] = lhs
    end
    for id, lhs in pairs(overrides or {}) do
      if keys[id] == nil then
        error(("vireo.keymap.defaults: `overrides` names `%s`, which has no default"):format(id), 2)
      end
      chosen[id] = lhs
    end
    for id, all in pairs(chosen) do
      for _, lhs in ipairs(type(all) == "table" and all or { all or nil }) do
        api.keymap.set(
          opts and opts.mode or "n",
          lhs,
          { cmd = id },
          { scope = opts and opts.scope }
        )
      end
    end
    return chosen
  end
end

bridge.part({ "ui" }, add_dialogs)
bridge.part({ "ui" }, add_views)
bridge.part({ "slots" }, add_slots)
bridge.part({ "buf" }, add_completion)
bridge.part({ "command" }, add_palette)
bridge.part({ "keymap" }, add_keys)
