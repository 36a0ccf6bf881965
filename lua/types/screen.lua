---@meta
-- What the tui VM has for drawing and asking, for lua-language-server. docs/plugins.md is the guide.
--# selene: allow(unused_variable, unscoped_variables, incorrect_standard_library_use)

---A theme's token, such as `"ui.muted"`, or a look of your own. A colour is `"#rrggbb"` or 0 to 255.
---@alias vireo.Style string|vireo.Look

---@class vireo.Look
---@field token? string what the rest goes over
---@field fg? string|integer
---@field bg? string|integer
---@field bold? boolean
---@field dim? boolean
---@field italic? boolean
---@field underline? boolean
---@field reverse? boolean

---A string, or a list of strings and of `{ TEXT, STYLE }`. A `false` in the list is left out.
---@alias vireo.Text string|number|(string|number|false|{ [1]: string|number, [2]: vireo.Style? })[]

---What the functions of `vireo.ui` make: a plain table, which may be kept and used again.
---@class vireo.Element: vireo.Layout
---@field type string

---A string stands for its text, and `false` for nothing.
---@alias vireo.Content vireo.Element|string|false

---What every element takes.
---@class vireo.Layout
---@field width? integer for one that grows, the least
---@field height? integer
---@field grow? boolean it shares the room that its neighbours leave
---@field priority? integer a row that is too narrow drops the lowest first, and never one that has none
---@field style? vireo.Style for all of its area

---@class vireo.TextOptions: vireo.Layout
---@field wrap? boolean
---@field align? "left"|"center"|"right"

---@class vireo.RowOptions: vireo.Layout
---@field separator? vireo.Text

---@class vireo.ColumnOptions: vireo.Layout
---@field gap? integer blank rows between the items

---@class vireo.ListOptions: vireo.Layout
---@field selected? integer from 1; it is marked, and kept in view

---@class vireo.TitleOptions: vireo.Layout
---@field title? vireo.Text

---@class vireo.RuleOptions: vireo.TitleOptions
---@field hint? vireo.Text at its right end

---@class vireo.SlotOptions: vireo.Layout
---@field props? table what JSON can hold; added to those that every renderer gets
---@field fallback? vireo.Content shown while nothing fills it

---What a renderer is told.
---@class vireo.Props
---@field session_id? string
---@field workspace_id string the directory that the session works in
---@field title string
---@field width integer the most that it can have
---@field height integer
---@field params? any for a route: what `route.navigate` was given
---@field focus? fun() in the prompts' slots: `prompt.focus`, to be kept for a command
---@field send? fun(text?: string) in the prompts' slots: `prompt.send`
---@field [string] any

---What the slot `which_key` is told.
---@class vireo.WhichKeyProps: vireo.Props
---@field keys string those typed so far
---@field group? string its name
---@field entries vireo.NextKey[]
---@field hints vireo.NextKey[] the menu's own keys
---@field more? vireo.NextKey the key that turns the page
---@field page integer from 0; it goes on counting past the last

---@class vireo.NextKey
---@field key string
---@field meaning string
---@field group? boolean whether more keys follow

---It may read, but neither change anything nor wait. It runs again when what it read has changed, or
---other code of its plugin has run.
---@alias vireo.Renderer fun(props: vireo.Props): vireo.Content?

---@class vireo.FloatOptions
---@field title? string
---@field width? integer what its content takes, unless given; Markdown takes all there is
---@field height? integer
---@field anchor? "center"|"top_left"|"top_right"|"bottom_left"|"bottom_right"
---@field focus? boolean whether it takes the keyboard; true unless given
---@field scope? string whose mappings apply in it
---@field on_close? fun()

---@class vireo.SplitOptions
---@field side? "left"|"right"|"above"|"below" `"right"` unless given
---@field size? integer columns or rows
---@field focus? boolean true unless given
---@field title? string only with a renderer; a buffer has its own
---@field scope? string only with a renderer
---@field on_close? fun() only with a renderer

---A third of the screen at most, two thirds, or all of it.
---@alias vireo.DialogSize "medium"|"large"|"full"

---@class vireo.DialogOptions
---@field title? string
---@field size? vireo.DialogSize
---@field scope? string whose mappings apply in it
---@field on_close? fun(accepted: boolean)

---@class vireo.Item
---@field label string what is shown and matched
---@field detail? string
---@field preview? string in a picker: Markdown to show while it is selected
---@field text? string in a completion: what is put in, if not the label
---@field [string] any

---@class vireo.Call
---@field name string
---@field arguments table
---@field status "pending"|"running"|"completed"|"error"
---@field output string
---@field summary string

---What is not given stays as vireo shows it.
---@class vireo.Rendition
---@field subject? string what follows the tool's name
---@field summary? string
---@field body? string Markdown

---@param text vireo.Text
---@param opts? vireo.TextOptions
---@return vireo.Element
function vireo.ui.text(text, opts) end

---Side by side.
---@param items vireo.Content[]
---@param opts? vireo.RowOptions
---@return vireo.Element
function vireo.ui.row(items, opts) end

---One under another.
---@param items vireo.Content[]
---@param opts? vireo.ColumnOptions
---@return vireo.Element
function vireo.ui.column(items, opts) end

---A column that scrolls to its selected item.
---@param items vireo.Content[]
---@param opts? vireo.ListOptions
---@return vireo.Element
function vireo.ui.list(items, opts) end

---@param inner vireo.Content
---@param opts? vireo.TitleOptions
---@return vireo.Element
function vireo.ui.border(inner, opts) end

---A line across.
---@param opts? vireo.RuleOptions
---@return vireo.Element
function vireo.ui.rule(opts) end

---As the transcript shows it, up to 1,000 rows.
---@param text string
---@param opts? vireo.Layout
---@return vireo.Element
function vireo.ui.markdown(text, opts) end

---Text at places of your choosing, counted from 0 at the element's corner.
---@param items { row: integer, col: integer, text: vireo.Text, style?: vireo.Style }[]
---@param opts? vireo.Layout
---@return vireo.Element
function vireo.ui.cells(items, opts) end

---vireo's own prompt, with its draft and its keys.
---@param opts? vireo.Layout
---@return vireo.Element
function vireo.ui.host_prompt(opts) end

---What fills a slot. Any name makes one of your own.
---@param name string
---@param opts? vireo.SlotOptions
---@return vireo.Element
function vireo.ui.slot(name, opts) end

---Shows a text until it is closed. Like the four that follow, it waits unless it is given a callback.
---@param text string
---@param opts? { title?: string }
---@param on_close? fun()
function vireo.ui.alert(text, opts, on_close) end

---@param text string
---@param opts? { title?: string }
---@param on_answer? fun(agreed: boolean)
---@return boolean agreed
function vireo.ui.confirm(text, opts, on_answer) end

---Asks for a line.
---@param title string
---@param opts? { help?: string, default?: string, secret?: boolean }
---@param on_answer? fun(line: string?)
---@return string? line nil if it was closed
function vireo.ui.prompt(title, opts, on_answer) end

---Asks for one of any values, as Neovim's `vim.ui.select` does.
---@generic T
---@param items T[]
---@param opts? { prompt?: string, format_item?: fun(item: T): string }
---@param on_choice? fun(item: T?, index: integer?)
---@return T? item
---@return integer? index
function vireo.ui.select(items, opts, on_choice) end

---Opens the picker, with details and previews.
---@generic T: string|vireo.Item
---@param items T[]
---@param opts? { title?: string }
---@param on_choice? fun(item: T?, index: integer?)
---@return T? item
---@return integer? index
function vireo.ui.pick(items, opts, on_choice) end

---Opens a window over the others.
---@param render vireo.Renderer
---@param opts? vireo.FloatOptions
---@return fun() close
function vireo.ui.float(render, opts) end

---Opens a window along one edge.
---@param content integer|vireo.Renderer a buffer from `buf.create`, or what draws it
---@param opts? vireo.SplitOptions
---@return fun() close
function vireo.ui.split(content, opts) end

---A dialog that opens over another covers it, and gives it back on closing. At most 16 are open.
vireo.ui.dialog = {}

---Opens one of your own.
---@param render vireo.Renderer
---@param opts? vireo.DialogOptions
function vireo.ui.dialog.push(render, opts) end

---Opens one in place of the top one.
---@param render vireo.Renderer
---@param opts? vireo.DialogOptions
function vireo.ui.dialog.replace(render, opts) end

---Closes the top one.
function vireo.ui.dialog.pop() end

---Closes all of them.
function vireo.ui.dialog.clear() end

---@return integer
function vireo.ui.dialog.depth() end

---Sets or reads the size of the top one.
---@param size? vireo.DialogSize
---@return vireo.DialogSize? size nil for a picker or a prompt, or if none is open
function vireo.ui.dialog.size(size) end

vireo.slots = {}

---Fills a place on the screen, one of vireo's or a plugin's own.
---@param name string|"app"|"home_logo"|"home_prompt"|"home_prompt_right"|"home_bottom"|"home_footer"|"session_prompt"|"session_prompt_right"|"sidebar_title"|"sidebar_content"|"sidebar_footer"|"statusline"|"which_key"
---@param render vireo.Renderer
---@param opts? { order?: integer } lower comes first; 0 unless given
---@return fun() unregister
---@return integer id
function vireo.slots.register(name, render, opts) end

vireo.route = {}

---Adds a view that has the whole screen. Its keys are those of the scope with its name. The latest of a name wins.
---@param name string not `home` or `session`
---@param render vireo.Renderer
---@return fun() unregister
function vireo.route.register(name, render) end

---`"home"` starts a new session. `"session"` goes back, or to `params.session_id`.
---@param name string
---@param params? any what JSON can hold
function vireo.route.navigate(name, params) end

---@return { name: string, params?: any }
function vireo.route.current() end

---The draft, wherever the keyboard is.
vireo.prompt = {}

---@return string
function vireo.prompt.get() end

---@param text string
function vireo.prompt.set(text) end

---Gives it the keyboard, in Insert mode.
function vireo.prompt.focus() end

---@param text? string sent in place of the draft, which stays
function vireo.prompt.send(text) end

---Makes a buffer for `ui.split` to show. It has all of Vim's keys.
---@param opts? { title?: string, scope?: string, readonly?: boolean }
---@return integer buffer
function vireo.buf.create(opts) end

---@param buffer integer from `buf.create`
function vireo.buf.delete(buffer) end

---Colours some text, and moves with it.
---@param buffer integer
---@param token string a theme's
---@param start_row integer
---@param start_col integer
---@param end_row integer
---@param end_col integer
---@return fun() remove
function vireo.buf.highlight(buffer, token, start_row, start_col, end_row, end_col) end

---Lists matches in the prompt for each word that starts with a sign. The source may wait.
---@param trigger string one sign, other than `@` and `/`
---@param source fun(): (string|vireo.Item)[]?
---@return fun() unregister
function vireo.buf.complete(trigger, source) end

---Says how a tool's calls read in the transcript. The function may only read.
---@param tool string
---@param render fun(call: vireo.Call): vireo.Rendition?
---@return fun() unregister
function vireo.buf.render_tool(tool, render) end

vireo.theme = {}

---@return table<string, vireo.Look> tokens
function vireo.theme.current() end

---@return string
function vireo.theme.name() end

---@return "dark"|"light"
function vireo.theme.mode() end

---@return string[] names
function vireo.theme.list() end

---@param name string
---@return boolean
function vireo.theme.has(name) end

---Chooses a theme, as `:colorscheme` does.
---@param name string
function vireo.theme.set(name) end

---Copies a file to the user's themes, unless another theme has its name.
---@param path string `NAME.toml`; a relative path starts from the plugin's folder
---@return string name
function vireo.theme.install(path) end

---Figures as vireo writes them.
vireo.format = {}

---@param number integer
---@return string short such as `"31k"`
function vireo.format.count(number) end

---@param amount number
---@return string
function vireo.format.dollars(amount) end

---@param milliseconds number
---@return string
function vireo.format.duration(milliseconds) end

---@param text string
---@return integer cells
function vireo.format.width(text) end
