-- `ys{motion}{char}` surrounds, as does `S{char}` on a selection. `ds{char}` deletes what
-- surrounds the cursor, and `cs{old}{new}` changes it. `.` repeats each.

local OPENING = { [")"] = "(", ["]"] = "[", ["}"] = "{", [">"] = "<" }
local CLOSING = { ["("] = ")", ["["] = "]", ["{"] = "}", ["<"] = ">" }

---An opening bracket also puts blanks inside the pair.
---@param char string
---@param text string
---@return string
local function wrapped(char, text)
  if CLOSING[char] then
    return char .. " " .. text .. " " .. CLOSING[char]
  end
  return (OPENING[char] or char) .. text .. char
end

---Replaces an operator's text, short of the blanks around it.
---@param range vireo.Range
---@param change fun(text: string): string
local function rewrite(range, change)
  local top, left, bottom, right = range.start_row, range.start_col, range.end_row, range.end_col
  local old = table.concat(vireo.buf.get_text(0, top, left, bottom, right), "\n")
  local before, text, after = old:match("^(%s*)(.-)(%s*)$")
  local lines = {}
  for line in (before .. change(text) .. after .. "\n"):gmatch("(.-)\n") do
    lines[#lines + 1] = line
  end
  vireo.buf.set_text(0, top, left, bottom, right, lines)
  vireo.win.set_cursor(0, { top + 1, left + #before })
end

---@type vireo.Module
return {
  tui = function(api)
    ---@param change fun(text: string, char: string): string
    local function operator(name, title, char, change)
      api.command.register({
        id = "surround." .. name,
        title = title,
        kind = "operator",
        char = char,
        run = function(ctx)
          rewrite(ctx.range, function(text)
            return change(text, ctx.char)
          end)
        end,
      })
      api.keymap.set("n", "<Plug>(surround-" .. name .. ")", { cmd = "surround." .. name })
    end

    operator("add", "Surround", true, function(text, char)
      return wrapped(char, text)
    end)
    operator("delete", "Delete the surrounding pair", false, function(text)
      return text:sub(2, -2)
    end)
    operator("change", "Change the surrounding pair", true, function(text, char)
      return wrapped(char, text:sub(2, -2))
    end)

    api.keymap.set("n", "ys", { cmd = "surround.add" })
    api.keymap.set("x", "S", { cmd = "surround.add" })
    -- The next key completes a text object, such as `a(`.
    api.keymap.set("n", "ds", "<Plug>(surround-delete)a", { desc = "Delete the surrounding pair" })
    api.keymap.set("n", "cs", "<Plug>(surround-change)a", { desc = "Change the surrounding pair" })
  end,
}
