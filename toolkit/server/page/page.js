// Whatever comes from the user or the model is set as textContent, and never parsed as HTML.

const [source, target, text, translation, key, swap, copy, state, count, error, warnings, file] =
  "source target text translation key swap copy state count error warnings file"
    .split(" ")
    .map((id) => document.getElementById(id));

const SHOWN_WARNINGS = 20;
const BUSY_PAUSE_MS = 1000;
const SURE_PERCENT = 50;
const NO_ANSWER = "the server does not answer. It may have been stopped.";
// A sentence that names an argument, a flag or a command is for whoever runs the server.
const ADVICE = /`(source|target|model|encoding|format)\b|\s--[a-z]|\bedgemt [a-z]/;

let settings, languages;
let detected = null;
let typing = new AbortController();

async function ask(path, options = {}, onBusy = null) {
  const response = await fetch(path, options).catch(() => {
    throw new Error(NO_ANSWER);
  });
  if (response.ok) return response;
  if (response.status === 429) {
    onBusy?.("The server is busy. Waiting…");
    await pause(BUSY_PAUSE_MS);
    return ask(path, options, onBusy);
  }
  const reply = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(response.status === 500 ? causeOf(reply.error) : reply.error);
}

// They end early if the connection breaks.
async function* jsonLines(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (true) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

function plainly(message) {
  const [cause, ...rest] = sentences(message);
  const plain = [cause, ...rest.filter((each) => !ADVICE.test(each))].join(" ");
  return plain.charAt(0).toUpperCase() + plain.slice(1);
}

// A browser may refuse its storage, or have too little room. The page works without.
function recall(storage, name) {
  try {
    return window[storage].getItem(name) ?? "";
  } catch {
    return "";
  }
}

function remember(storage, name, value) {
  try {
    window[storage].removeItem(name);
    if (value) window[storage].setItem(name, value);
  } catch {}
}

const askJson = async (...request) => (await ask(...request)).json();
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
const sentences = (message) => message.split(/(?<=\.) (?=[A-Z])/);
const causeOf = (message) => sentences(message)[0]; // the rest is about the server's own files
const number = (value) => value.toLocaleString("en");
const language = (code) => languages.find((each) => each.code === code);
const nameOf = (code) => language(code)?.name ?? new Intl.DisplayNames("en", { type: "language" }).of(code);
const currentSource = () => (source.value === "auto" ? detected?.language : source.value);
const choices = () => ({
  source: source.value, target: target.value, api_key: key.value, warnings: true,
});

// Languages

function fill(picker, options, wishes) {
  picker.replaceChildren(...options.map(({ code, name }) => new Option(name, code)));
  picker.value = wishes.find((wish) => options.some(({ code }) => code === wish)) ?? options[0].code;
}

function choose(from, to) {
  fill(source, [settings.language.source, ...languages.filter((each) => each.targets.length)], [from]);
  const sources = source.value === "auto" ? languages : [language(source.value)];
  const reachable = new Set(sources.flatMap((each) => each.targets));
  const spoken = navigator.languages.flatMap((tag) => [tag, tag.split("-")[0]]);
  const wishes = [to, ...spoken, settings.language.target.code];
  fill(target, languages.filter((each) => reachable.has(each.code)), wishes);
  const pair = `${source.value}/${target.value}`;
  history.replaceState(null, "", `#${pair}`); // for a bookmark
  remember("localStorage", "languages", pair);
  showDetected(null);
}

function showDetected(detection) {
  detected = detection;
  source.options[0].text = detected
    ? `${nameOf(detected.language)} (${detected.confidence < SURE_PERCENT ? "unsure" : "detected"})`
    : settings.language.source.name;
  swap.disabled = !language(target.value)?.targets.includes(currentSource());
}

// Text

async function translate(delay = 0) {
  typing.abort(); // which also stops the server's work on it
  const { signal } = (typing = new AbortController());
  remember("sessionStorage", "text", text.value); // which ends with the tab
  const length = [...text.value].length;
  const limit = settings.charLimit;
  count.textContent = `${number(length)} / ${number(limit)}`;
  if (!text.value.trim()) return show({});
  if (length > limit) {
    return show({ error: `the text has ${number(length)} characters, and the limit is ${number(limit)}` });
  }
  const showState = (note) => (state.textContent = note);
  showState("Translating…");
  translation.ariaBusy = "true";
  copy.disabled = true;
  await pause(delay);
  const body = JSON.stringify({ q: text.value, ...choices() });
  const headers = { "Content-Type": "application/json" };
  const reply = await askJson("translate", { method: "POST", headers, body, signal }, showState)
    .catch((failure) => ({ error: failure.message }));
  if (!signal.aborted) show(reply);
}

function show(reply) {
  translation.textContent = reply.translatedText ?? "";
  translation.lang = target.value;
  translation.ariaBusy = "false";
  copy.disabled = !reply.translatedText;
  error.textContent = plainly(reply.error ?? "");
  showWarnings(warnings, reply.warnings ?? []);
  showDetected(reply.detectedLanguage ?? null);
  state.textContent = currentSource() === target.value ? `Already in ${nameOf(target.value)}` : "";
}

function showWarnings(list, notices) {
  const notes = notices.map(({ message }) => plainly(message));
  const more = notes.length - SHOWN_WARNINGS;
  const shown = more > 1 ? [...notes.slice(0, SHOWN_WARNINGS), `and ${more} more`] : notes;
  list.replaceChildren(
    ...shown.map((note) => Object.assign(document.createElement("li"), { textContent: note })),
  );
}

async function copyTranslation() {
  try {
    await navigator.clipboard.writeText(translation.textContent);
    state.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from a page that another machine serves over plain HTTP.
    getSelection().selectAllChildren(translation);
    state.textContent = document.execCommand("copy") ? "Copied" : "Selected; press Ctrl+C";
  }
}

// Documents

async function addDocuments(files) {
  for (const start of [...files].map(addDocument)) await start();
}

// Adds its row, and gives the function that starts its translation.
function addDocument(upload) {
  const row = document.getElementById("document").content.firstElementChild.cloneNode(true);
  let attempt;
  const prepare = () => {
    attempt?.abort();
    attempt = new AbortController();
    showWork(row, "Waiting…");
    return translateDocument.bind(null, upload, choices(), row, attempt.signal);
  };
  row.querySelector(".name").textContent = upload.name;
  row.querySelector("select").onchange = () => prepare()();
  row.querySelector("button").onclick = () => {
    attempt.abort(); // which also stops the server's work on it
    endWork(row, "Cancelled");
  };
  document.getElementById("documents").prepend(row);
  row.scrollIntoView({ block: "nearest" });
  return prepare();
}

async function translateDocument(upload, chosen, row, signal) {
  const [link, encoding, fault, notes] =
    ["a", "select", ".error", ".warnings"].map((part) => row.querySelector(part));
  fault.textContent = "";
  notes.replaceChildren();
  link.hidden = true;
  try {
    const reply = await sendDocument(upload, { ...chosen, encoding: encoding.value }, row, signal);
    // The server gives it out once, so the page keeps it.
    const result = await ask(`download_file/${reply.translatedFileUrl.split("/").pop()}`, { signal });
    const nothing = reply.warnings.find(({ kind }) => kind === "no-text");
    if (nothing) throw new Error(nothing.message);
    link.href = URL.createObjectURL(await result.blob());
    const suffix = reply.translatedFileUrl.split(".").pop();
    link.download = upload.name.replace(/\.[^.]*$/, `.${chosen.target}.${suffix}`);
    link.textContent = `Save ${link.download}`;
    link.hidden = false;
    showWarnings(notes, reply.warnings);
  } catch (failure) {
    if (signal.aborted) return;
    fault.textContent = plainly(failure.message);
    if (failure.message.includes("encoding")) encoding.parentElement.hidden = false;
  }
  endWork(row, "");
}

async function sendDocument(upload, chosen, row, signal) {
  signal.throwIfAborted();
  if (upload.size > settings.fileSizeLimit) {
    throw new Error(`the file is larger than the limit of ${settings.fileSizeLimit / 1e6} MB`);
  }
  const body = new FormData();
  const output = /\.pdf$/i.test(upload.name) ? "docx" : "";
  const fields = { ...chosen, output, progress: true, file: upload };
  for (const [name, value] of Object.entries(fields)) body.append(name, value);
  showWork(row, "Translating…");
  const response = await ask("translate_file", { method: "POST", body, signal }, (note) => showWork(row, note));
  for await (const line of jsonLines(response)) {
    if (line.error) throw new Error(causeOf(line.error));
    if (line.translatedFileUrl) return line;
    showWork(row, "Translating…", line.done / line.total);
  }
  throw new Error(NO_ANSWER);
}

function showWork(row, note, share = 0) {
  const bar = row.querySelector("progress");
  if (share) bar.value = share;
  else bar.removeAttribute("value"); // it then shows only that there is work
  bar.hidden = row.querySelector("button").hidden = false;
  const hint = row.querySelector(".hint");
  if (hint.textContent !== note) hint.textContent = note; // or a screen reader would repeat it
}

function endWork(row, note) {
  row.querySelector("progress").hidden = row.querySelector("button").hidden = true;
  row.querySelector(".hint").textContent = note;
}

function acceptDrops() {
  for (const type of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return; // dragged text is the browser's
      event.preventDefault();
      document.body.classList.toggle("dropping", type === "dragover");
      if (type === "drop") addDocuments(event.dataTransfer.files);
    });
  }
}

async function start() {
  [settings, languages] = await Promise.all([askJson("frontend/settings"), askJson("languages")]);
  if (!languages.length) throw new Error("this server has no model at present");
  choose(...(location.hash.slice(1) || recall("localStorage", "languages")).split("/"));
  text.value ||= recall("sessionStorage", "text");
  document.getElementById("key-field").hidden = !settings.keyRequired;
  file.accept = settings.supportedFilesFormat.join(",");

  text.oninput = key.oninput = () => translate(settings.frontendTimeout);
  source.onchange = target.onchange = () => {
    choose(source.value, target.value);
    translate();
  };
  swap.onclick = () => {
    if (translation.ariaBusy !== "true") text.value = translation.textContent || text.value;
    choose(target.value, currentSource());
    translate();
  };
  copy.onclick = copyTranslation;
  document.getElementById("choose").onclick = () => file.click();
  file.onchange = () => {
    addDocuments(file.files);
    file.value = "";
  };
  acceptDrops();
  await translate(); // what was typed while the page loaded
}

start().catch((failure) => (error.textContent = plainly(failure.message)));
