// opencode has plugins in place of hooks. This one hands its events to `goncho-md hook`, under Claude Code's names.
import { execFile } from "node:child_process"

// No failure of ours may reach opencode.
const quietly = (run) => (...given) => Promise.resolve().then(() => run(...given)).catch(() => undefined)

const hook = (event) =>
  new Promise((resolve) => {
    const options = { timeout: 30000, windowsHide: true }
    const child = execFile(COMMAND[0], COMMAND.slice(1), options, (error, printed) => resolve({ error, printed }))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(event))
  })

const sessions = (directory, notify) => {
  const parents = new Map()
  const answers = new Map()
  const started = new Set()
  const known = new Set()
  const compacted = new Set()
  let stopping = Promise.resolve()

  // It gives the context for the model, or nothing.
  const send = quietly(async (name, id, fields = {}) => {
    const who = parents.has(id) ? { session_id: parents.get(id), agent_id: id } : { session_id: id }
    const event = { hook_event_name: name, cwd: directory, ...who, ...fields }
    const first = await hook(event)
    // As version 2 begins to exit, it ends its children, and with them the hook for the last answer.
    const { printed } = first.error?.signal === "SIGTERM" && !first.error.killed ? await hook(event) : first
    const answer = JSON.parse(printed)
    if (answer.systemMessage) quietly(notify)(answer.systemMessage)
    return answer.hookSpecificOutput?.additionalContext
  })

  const opening = (id) => {
    if (compacted.delete(id) && !parents.has(id)) return send("SessionStart", id, { source: "compact" })
    if (started.has(id)) return ""
    return send(parents.has(id) ? "SubagentStart" : "SessionStart", id, { source: known.has(id) ? "startup" : "resume" })
  }

  return {
    met: (id, parent, isNew) => {
      if (isNew) known.add(id)
      if (parent) parents.set(id, parents.get(parent) ?? parent)
    },
    compacted: (id) => compacted.add(id),
    answered: (id, text) => started.has(id) && answers.set(id, text),
    stopped: (id) => {
      if (!started.has(id) || parents.has(id)) return
      const fields = { last_assistant_message: answers.get(id) }
      answers.delete(id)
      stopping = stopping.then(() => send("Stop", id, fields))
    },
    prompted: async (id, prompt) => {
      await stopping
      const contexts = [await opening(id), await send("UserPromptSubmit", id, { prompt })]
      started.add(id)
      return contexts.filter(Boolean).join("\n")
    },
    // Before a call, a plugin can only change or stop it. So the context comes with the result.
    called: async (id, tool_name, tool_input, tool_response) => {
      if (COMMAND.includes("--capture")) await send("PostToolUse", id, { tool_name, tool_input, tool_response })
      return send("PreToolUse", id, { tool_name, tool_input })
    },
    end: async () => {
      await stopping
      await Promise.all([...started].filter((id) => !parents.has(id)).map((id) => send("SessionEnd", id)))
    },
  }
}

// Version 1 calls this.
const server = async ({ client, directory }) => {
  const all = sessions(directory, (message) => client.tui.showToast({ body: { message, variant: "info" } }))
  return {
    event: quietly(({ event: { type, properties } }) => {
      const id = properties?.sessionID ?? properties?.info?.id
      if (type === "session.created") all.met(id, properties.info.parentID, true)
      if (type === "session.compacted") all.compacted(id)
      if (type === "session.idle") all.stopped(id)
    }),
    "chat.message": quietly(async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const text = await all.prompted(sessionID, typed.map((part) => part.text).join("\n"))
      const id = `${parts.at(-1)?.id ?? "prt_"}goncho`
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    }),
    "tool.execute.after": quietly(async ({ sessionID, tool, args }, result) => {
      const text = await all.called(sessionID, tool, args, result?.output ?? result?.content)
      if (text && typeof result?.output === "string") result.output += `\n\n${text}`
      else if (text) result.content.push({ type: "text", text })
    }),
    "experimental.text.complete": async ({ sessionID }, { text }) => void all.answered(sessionID, text),
    dispose: all.end,
  }
}

// Version 2 calls this. It gives such a plugin no way to show a notice.
const setup = async ({ location, session, tool, event }) => {
  const all = sessions(location.directory, () => {})
  await session.hook("prompt", quietly(async ({ sessionID, prompt }) => {
    // A session can be made before its plugins are loaded, so its event may have been missed.
    const { parentID, tokens } = await session.get({ sessionID })
    all.met(sessionID, parentID, !tokens?.output)
    const text = await all.prompted(sessionID, prompt.text)
    if (text) await session.synthetic({ sessionID, text, resume: false })
  }))
  await tool.hook("execute.after", quietly(async (call) => {
    if (call.status !== "completed") return
    const { content = JSON.stringify(call.result.output) ?? "" } = call.result
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content
    const text = await all.called(call.sessionID, call.tool, call.input, parts.map((part) => part.text).join("\n"))
    if (text) call.result = { ...call.result, content: [...parts, { type: "text", text }] }
  }))
  quietly(async () => {
    for await (const { type, data } of event.subscribe()) {
      if (type === "session.text.ended") all.answered(data.sessionID, data.text)
      if (type === "session.compaction.ended") all.compacted(data.sessionID)
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) all.stopped(data.sessionID)
    }
  })()
  return all.end
}

export default { id: "goncho-md", server, setup }
