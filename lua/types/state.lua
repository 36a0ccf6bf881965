---@meta
-- What the tui VM can read of the running program, for lua-language-server.
--# selene: allow(unused_variable, unscoped_variables, incorrect_standard_library_use)

---@class vireo.Session
---@field id string
---@field title string
---@field directory string
---@field created integer milliseconds since 1970
---@field updated integer
---@field cost? number US dollars
---@field context_tokens integer
---@field parent? string the session whose subagent this is

---@class vireo.Message
---@field id integer
---@field turn integer
---@field created integer
---@field role "user"|"assistant"|"note"
---@field parts vireo.Part[]

---@class vireo.Part
---@field type "text"|"reasoning"|"tool"|"attachment"|"image"|"command"|"hidden"
---@field text? string
---@field name? string a tool's or an attachment's
---@field arguments? string a call's, as the model wrote them
---@field status? "pending"|"running"|"completed"|"error"
---@field result? { output: string, summary: string }

---@class vireo.Status
---@field kind "idle"|"working"|"waiting"|"compacting"|"limited"|"retrying"
---@field queued integer inputs that wait their turn
---@field elapsed? integer milliseconds since the turn began, in steps of 100
---@field until? integer when a limited or retrying turn goes on

---@class vireo.EditorState
---@field mode string as `vireo.mode` gives it
---@field resumes? "i"|"R" the mode that `<C-o>` goes back to
---@field scope string the nearest of the keymap's
---@field pending string the keys of a command that is half typed
---@field recording? string the register
---@field search? string such as `"[2/7]"`

---@class vireo.ModelState
---@field provider? string
---@field name? string
---@field searching boolean whether one is still being looked for
---@field context_window? integer
---@field effort? string
---@field agent string
---@field account? string
---@field permission_mode "read-only"|"ask"|"auto-edit"|"full-access"

---@class vireo.Approval
---@field part { message: integer, index: integer } its call
---@field tool string
---@field subject string the command, path or URL
---@field reason string

---@class vireo.Question
---@field part { message: integer, index: integer }
---@field text string
---@field choices string[]
---@field multiple boolean

---@class vireo.Config
---@field model? string as `PROVIDER/MODEL`
---@field small_model? string
---@field permission_mode string
---@field theme string
---@field keymap string
---@field providers string[] those that the config sets up
---@field plugin_enabled table<string, boolean>

vireo.config = {}

---The config, with what has been chosen since the start. It holds no secret.
---@return vireo.Config
function vireo.config.get() end

---Each gives a copy, for the session on screen. A renderer that reads one runs again when it changes.
---For those that ask the engine a task waits; a renderer gets the last answer, which at first is nil.
vireo.state = {}

---@return vireo.Session? session nil on the home screen
function vireo.state.session() end

---This directory's, newest first. It asks the engine.
---@return vireo.Session[]?
function vireo.state.sessions() end

---The newest of those that are loaded, oldest first.
---@param count? integer 100 unless given
---@return vireo.Message[]
function vireo.state.messages(count) end

---@param message integer its id
---@return vireo.Part[]
function vireo.state.parts(message) end

---@return vireo.Status
function vireo.state.status() end

---@return { text: string, status: "pending"|"active"|"done" }[]
function vireo.state.todo() end

---@class vireo.Server
---@field name string
---@field state "starting"|"ready"|"failed"|"needs-login"|"disabled"
---@field detail string what it offers, or what is wrong with it

---@class vireo.FileFaults
---@field path string
---@field errors integer
---@field warnings integer

---@class vireo.Diagnostic
---@field path string
---@field row integer from 0
---@field col integer a byte, from 0
---@field level "error"|"warning"
---@field message string
---@field source string the server, and the code that it gave

---The project's MCP servers.
---@return vireo.Server[]
function vireo.state.mcp() end

---The language servers that have been used, and the files with diagnostics, errors first.
---@return { servers: vireo.Server[], files: vireo.FileFaults[] }
function vireo.state.lsp() end

---What the language servers find, by file and line; the first 1,000.
---@return vireo.Diagnostic[]
function vireo.state.diagnostics() end

---The files that the session has changed. It asks the engine.
---@return { path: string, from: string?, status: "added"|"modified"|"deleted"|"renamed", added: integer, removed: integer }[]?
function vireo.state.diff() end

---The calls that wait for approval.
---@return vireo.Approval[]
function vireo.state.permissions() end

---@return vireo.Question[]
function vireo.state.questions() end

---How many other sessions wait for the user, how many are in the inbox, and how many errors
---`:checkhealth` has.
---@return { waiting: integer, inbox: integer, errors: integer }
function vireo.state.attention() end

---@return vireo.EditorState
function vireo.state.editor() end

---@return vireo.ModelState
function vireo.state.model() end

---The saved accounts. It asks the engine.
---@return { provider: string, name: string, kind: string, active: boolean }[]?
function vireo.state.providers() end

---Where vireo works and keeps its files. `plugin` is the caller's folder.
---@return { directory: string, config: string, data: string, state: string, cache: string, plugin?: string }
function vireo.state.paths() end

---The git branch, or the commit if there is none. It asks the engine.
---@return string?
function vireo.state.branch() end
