-- Run by test_in_neovim.py, after the documented set-up. It prints what a user would see, as JSON.
local seen = {}

local function underlined()
  return vim.tbl_map(function(one)
    return vim.api.nvim_buf_get_text(0, one.lnum, one.col, one.end_lnum, one.end_col, {})[1]
  end, vim.diagnostic.get(0))
end

local function wait(what, condition)
  assert(vim.wait(30000, condition, 20), "waited in vain for " .. what)
end

local function press(keys)
  vim.api.nvim_feedkeys(vim.keycode(keys), "tx", false)
end

vim.cmd.edit("CLAUDE.md")
wait("the first mark", function() return #underlined() == 1 end)
seen.saved = underlined()

press("Go<CR>𝒳 né 😀 `src/cart.py` and `src/tokens.py`<Esc>")
wait("a mark in unsaved text", function() return #underlined() == 2 end)
seen.unsaved = underlined()

press("gg/tokens<CR>K")
wait("the hover", function() return vim.b.lsp_floating_preview ~= nil end)
seen.hover = vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(vim.b.lsp_floating_preview), 0, 1, false)[1]

vim.ui.select = function(actions, _, choose) choose(actions[#actions]) end
press("gra")
wait("the fix", function() return #underlined() == 0 end)
seen.fixed = vim.api.nvim_buf_get_lines(0, 0, -1, false)

os.remove("src/cart.py")
wait("the code's change to show", function() return #underlined() == 1 end)
seen.after_change = underlined()

press("gg/refresh_<CR><C-]>")
seen.jump = { vim.fn.expand("%:t"), vim.fn.line("."), vim.fn.expand("<cword>") }

io.stdout:write(vim.json.encode(seen))
