---@meta
-- What the tui VM has for editing and keys, for lua-language-server. docs/lua.md is the guide.
--# selene: allow(unused_variable, unscoped_variables, incorrect_standard_library_use)

---A row from 1 and a byte column from 0.
---@alias vireo.Position [integer, integer]

---`""` is Normal, Visual and Operator-pending; `"!"` is Insert and the command line.
---@alias vireo.MapMode "n"|"x"|"v"|"o"|"i"|"c"|"t"|""|"!"|"normal"|"visual"|"operator"|"insert"|"cmdline"|"terminal"

---How much lies between two places: whether the later one's character counts, or whole lines do.
---@alias vireo.Reach "exclusive"|"inclusive"|"linewise"

---How a command or a mapped function was called.
---@class vireo.Context
---@field count integer 0 if none was typed
---@field count1 integer 1 if none was typed
---@field register string `"` if none was named
---@field args string what followed the id on the command line
---@field bang boolean whether `!` followed the id
---@field char? string the character that a command with `char` was given
---@field range? vireo.Range an operator's text, the selection, or the lines before a `:` command

---Rows and byte columns count from 0, and no `end_col` is included, as `vireo.buf.set_text` wants.
---@class vireo.Range
---@field type string as `vireo.register.get` gives it
---@field text string what yanking it would give
---@field start_row integer
---@field start_col integer
---@field end_row integer
---@field end_col integer
---@field spans { row: integer, start_col: integer, end_col: integer }[] its part of each line

---@class vireo.Motion
---@field to vireo.Position
---@field reach? vireo.Reach `"exclusive"` unless given
---@field jump? boolean whether the place left goes on the jump list

---@class vireo.Object
---@field from vireo.Position
---@field to vireo.Position
---@field reach? vireo.Reach `"inclusive"` unless given

---@class vireo.CommandSpec
---@field id string has a dot in it, or starts with a capital
---@field title? string what menus show
---@field description? string more about it, in the palette
---@field category? string stands before its title there
---@field suggested? boolean it comes first there
---@field hidden? boolean it is in no list, and still runs by key
---@field enabled? boolean|fun(): any while false it is in no list and does not run. The function may only read
---@field slash? string|string[] its name after `/` in the prompt, and its aliases
---@field complete? (string|vireo.Item)[]|fun(word: string): (string|vireo.Item)[]? for its arguments
---@field kind? "action"|"motion"|"object"|"operator" `"action"` unless given
---@field char? boolean it reads one more character, as `f` does; an operator reads it after its motion
---@field run fun(ctx: vireo.Context): vireo.Motion|vireo.Object|nil a motion or an object that returns nothing has failed

---@class vireo.MapOptions
---@field desc? string what menus show
---@field scope? string `"global"` unless given
---@field remap? boolean whether the keys that it types may be mappings too
---@field noremap? boolean the opposite of `remap`
---@field nowait? boolean run without waiting for a longer mapping
---@field expr? boolean the function returns the keys to type
---@field silent? boolean has no effect, since no mapping echoes

---@class vireo.Mapping
---@field mode "normal"|"visual"|"operator"|"insert"|"cmdline"|"terminal"
---@field scope string
---@field key string
---@field cmd string a command's id, or the keys that it types
---@field description string
---@field layer "default"|"plugin"|"user"|"project"
---@field source string the file and line

---What `:set` sets. `:help options` describes each.
---@class vireo.Options
---@field alert string
---@field autocomplete boolean
---@field autoindent boolean
---@field clipboard string
---@field expandtab boolean
---@field hlsearch boolean
---@field ignorecase boolean
---@field incsearch boolean
---@field langmap string
---@field leader string
---@field localleader string
---@field mouse string
---@field number boolean
---@field relativenumber boolean
---@field shiftwidth integer
---@field sidebar boolean
---@field sidebarwidth integer
---@field smartcase boolean
---@field splitbelow boolean
---@field splitright boolean
---@field textwidth integer
---@field timeout boolean
---@field timeoutlen integer
---@field title boolean
---@field ttimeoutlen integer
---@field whichkey boolean
---@field whichkeydelay integer
---@field wrapscan boolean

---@type vireo.Options
---@diagnostic disable-next-line: missing-fields
vireo.o = {}

---Runs keys, in Vim notation and through mappings, before it returns. Keys that fail raise nothing.
---@param keys string
function vireo.input(keys) end

---Runs each line as on the command line. One that fails raises an error.
---@param command string
function vireo.cmd(command) end

---@return "n"|"no"|"i"|"R"|"v"|"V"|"\22"|"c"
function vireo.mode() end

---Lets the engine work and time pass. Only under `vireo -l`.
---@param milliseconds integer
---@param condition? fun(): any ends the wait by returning true
---@return boolean met
function vireo.wait(milliseconds, condition) end

---`buffer` is 0, for the text that has the keyboard, or what `buf.create` gave. Rows and byte columns
---count from 0, and a negative one from the end.
vireo.buf = {}

---@param buffer integer
---@return integer
function vireo.buf.line_count(buffer) end

---The lines from `start` up to `end_`. -1 is the place after the last line.
---@param buffer integer
---@param start integer
---@param end_ integer
---@param strict? boolean raise an error for a line that is not there
---@return string[]
function vireo.buf.get_lines(buffer, start, end_, strict) end

---Replaces the lines from `start` up to `end_`.
---@param buffer integer
---@param start integer
---@param end_ integer
---@param lines string[]
---@overload fun(buffer: integer, start: integer, end_: integer, strict: boolean, lines: string[])
function vireo.buf.set_lines(buffer, start, end_, lines) end

---The text up to `end_col` of `end_row`. Row -1 is the last, and column -1 the end of its line.
---@param buffer integer
---@param start_row integer
---@param start_col integer
---@param end_row integer
---@param end_col integer
---@return string[]
function vireo.buf.get_text(buffer, start_row, start_col, end_row, end_col) end

---Replaces what `get_text` gives. The cursor stays on its text.
---@param buffer integer
---@param start_row integer
---@param start_col integer
---@param end_row integer
---@param end_col integer
---@param lines string[]
function vireo.buf.set_text(buffer, start_row, start_col, end_row, end_col, lines) end

---@param buffer integer
---@param name string
---@return vireo.Position position `{ 0, 0 }` if the mark is not set
function vireo.buf.get_mark(buffer, name) end

---Forgets the undo history, the marks and the jumps.
---@param buffer integer
function vireo.buf.clear_undo(buffer) end

---`window` is 0, for the one that has the keyboard, or a buffer from `buf.create`.
vireo.win = {}

---@param window integer
---@return vireo.Position
function vireo.win.get_cursor(window) end

---@param window integer
---@param pos vireo.Position
function vireo.win.set_cursor(window, pos) end

vireo.register = {}

---@param name? string `"` unless given
---@return string text
---@return string type `"v"`, `"V"`, or `"\22"` and a width; `""` if it was never written
function vireo.register.get(name) end

---A capital appends. A list, or text that ends with a line break, is whole lines unless `type` says not.
---@param name string
---@param text string|string[]
---@param type? string `"v"`, `"V"` or `"\22"`; also `"c"`, `"l"` or `"b"`. A block's may end with a width
function vireo.register.set(name, text, type) end

vireo.command = {}

---Adds a command. Of several with one id, the latest is in force.
---@param spec vireo.CommandSpec
---@return fun() unregister
function vireo.command.register(spec) end

---Runs any command by its id. One that fails with a message raises an error.
---@param id string
---@param opts? { count?: integer }
function vireo.command.trigger(id, opts) end

---@return { id: string, title: string }[] commands the built-in ones too
function vireo.command.list() end

---Opens the palette.
function vireo.command.show() end

vireo.keymap = {}

---@param mode vireo.MapMode|vireo.MapMode[]
---@param lhs string
---@param rhs string|{ cmd: string }|{ group: string }|false|fun(ctx: vireo.Context): string?
---@param opts? vireo.MapOptions
function vireo.keymap.set(mode, lhs, rhs, opts) end

---Removes your mapping, or if you have none hides the default.
---@param mode vireo.MapMode|vireo.MapMode[]
---@param lhs string
---@param opts? { scope?: string }
function vireo.keymap.del(mode, lhs, opts) end

---The rows of `vireo keys`.
---@param mode? vireo.MapMode|vireo.MapMode[]
---@return vireo.Mapping[]
function vireo.keymap.list(mode) end

---The keys that run a command from where the keyboard is now.
---@param id string
---@return string? keys in Vim notation
function vireo.keymap.print(id) end

---Names a prefix for the menu of next keys.
---@param lhs string
---@param name string
---@param opts? vireo.MapOptions
function vireo.keymap.group(lhs, name, opts) end

---Maps a plugin's commands to their default keys, or to those that the user's options give.
---@param keys table<string, string|string[]> by command id
---@param overrides? table<string, string|string[]|false> `false` leaves a command without keys
---@param opts? { mode?: vireo.MapMode|vireo.MapMode[], scope?: string } Normal mode and `"global"` unless given
---@return table<string, string|string[]|false> chosen
function vireo.keymap.defaults(keys, overrides, opts) end

---Puts a scope of your own ahead of all others.
---@param name string
---@param opts? { opaque?: boolean } whether it hides them
---@return fun() pop
function vireo.keymap.push_scope(name, opts) end

vireo.ui = {}

---Shows a notice, which `:messages` keeps.
---@param text string
---@param opts? { level?: "info"|"warning"|"error" }
function vireo.ui.toast(text, opts) end

---Only under `vireo -l`.
vireo.test = {}

---Goes to an empty prompt in Normal mode, with no registers or history, and with the options,
---mappings and commands that there were when the script began.
function vireo.test.reset() end

---Draws a frame.
---@param width? integer 80 unless given
---@param height? integer 24 unless given
---@return string[] rows
function vireo.test.screen(width, height) end

---Collects the garbage, and counts what is left.
---@return integer registrations all that is registered or running
---@return integer bytes the memory that Lua holds
function vireo.test.holdings() end
