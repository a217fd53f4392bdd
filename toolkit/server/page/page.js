// Whatever comes from the user or the model is set as textContent, and never parsed as HTML.

const [source, target, text, translation, key, swap, copy, copied, count, error, warnings, file] =
  "source target text translation key swap copy copied count error warnings file"
    .split(" ")
    .map((id) => document.getElementById(id));

const SHOWN_WARNINGS = 20;
const BUSY_PAUSE_MS = 1000;

let settings, languages;
let detected = null;
let typing = new AbortController();

async function ask(path, options = {}) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("the server does not answer. Is edgemt serve still running?");
  });
  if (response.ok) return response;
  if (response.status === 429) {
    await pause(BUSY_PAUSE_MS);
    return ask(path, options);
  }
  const reply = await response.json().catch(() => ({ error: response.statusText }));
  throw new Error(reply.error);
}

const askJson = async (path, options) => (await ask(path, options)).json();
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
const capitalized = (message) => message.charAt(0).toUpperCase() + message.slice(1);
const language = (code) => languages.find((each) => each.code === code);
const currentSource = () => (source.value === "auto" ? detected : source.value);
const choices = () => ({
  source: source.value, target: target.value, api_key: key.value, warnings: true,
});

// Languages

function fill(picker, options, wanted) {
  picker.replaceChildren(...options.map(({ code, name }) => new Option(name, code)));
  if (options.some(({ code }) => code === wanted)) picker.value = wanted;
}

function choose(from, to) {
  fill(source, [settings.language.source, ...languages.filter((each) => each.targets.length)], from);
  const sources = source.value === "auto" ? languages : [language(source.value)];
  const reachable = new Set(sources.flatMap((each) => each.targets));
  fill(target, languages.filter((each) => reachable.has(each.code)), to);
  // In the address, so that a reload or a bookmark keeps them.
  history.replaceState(null, "", `#${source.value}/${target.value}`);
  showDetected(null);
}

function showDetected(code) {
  detected = code;
  source.options[0].text = code
    ? `${language(code)?.name ?? code} (detected)`
    : settings.language.source.name;
  swap.disabled = !language(target.value)?.targets.includes(currentSource());
}

// Text

async function translate(delay = 0) {
  typing.abort(); // which also stops the server's work on it
  const { signal } = (typing = new AbortController());
  const length = [...text.value].length;
  count.textContent = `${length.toLocaleString("en")} / ${settings.charLimit.toLocaleString("en")}`;
  if (!text.value.trim()) return show({});
  translation.ariaBusy = "true";
  await pause(delay);
  const body = JSON.stringify({ q: text.value, ...choices() });
  const headers = { "Content-Type": "application/json" };
  const reply = await askJson("translate", { method: "POST", headers, body, signal })
    .catch((failure) => ({ error: failure.message }));
  if (!signal.aborted) show(reply);
}

function show(reply) {
  translation.textContent = reply.translatedText ?? "";
  translation.lang = target.value;
  translation.ariaBusy = "false";
  copy.disabled = !reply.translatedText;
  copied.textContent = "";
  error.textContent = capitalized(reply.error ?? "");
  showWarnings(warnings, reply.warnings ?? []);
  showDetected(reply.detectedLanguage?.language ?? null);
}

function showWarnings(list, notices) {
  const notes = notices.map(({ message }) => capitalized(message));
  const more = notes.length - SHOWN_WARNINGS;
  const shown = more > 1 ? [...notes.slice(0, SHOWN_WARNINGS), `and ${more} more`] : notes;
  list.replaceChildren(
    ...shown.map((note) => Object.assign(document.createElement("li"), { textContent: note })),
  );
}

async function copyTranslation() {
  try {
    await navigator.clipboard.writeText(translation.textContent);
    copied.textContent = "Copied";
  } catch {
    // Browsers keep the clipboard from a page that another machine serves over plain HTTP.
    getSelection().selectAllChildren(translation);
    copied.textContent = document.execCommand("copy") ? "Copied" : "Selected; press Ctrl+C";
  }
}

// Documents

async function addDocuments(files) {
  const starts = [...files].map((upload) => {
    const row = document.getElementById("document").content.firstElementChild.cloneNode(true);
    row.querySelector(".name").textContent = upload.name;
    row.querySelector(".hint").textContent = "Waiting…";
    row.querySelector("select").onchange = () => translateDocument(upload, choices(), row);
    document.getElementById("documents").prepend(row);
    return translateDocument.bind(null, upload, choices(), row);
  });
  for (const start of starts) await start();
}

async function translateDocument(upload, chosen, row) {
  const [state, link, encoding, fault, notes] =
    [".hint", "a", "select", ".error", ".warnings"].map((part) => row.querySelector(part));
  state.textContent = "Translating…";
  fault.textContent = "";
  link.hidden = true;
  try {
    if (upload.size > settings.fileSizeLimit) {
      throw new Error(`the file is larger than the limit of ${settings.fileSizeLimit / 1e6} MB`);
    }
    const body = new FormData();
    const fields = { ...chosen, encoding: encoding.value, file: upload };
    for (const [name, value] of Object.entries(fields)) body.append(name, value);
    const reply = await askJson("translate_file", { method: "POST", body });
    // The server gives it out once, so the page keeps it.
    const result = await ask(`download_file/${reply.translatedFileUrl.split("/").pop()}`);
    link.href = URL.createObjectURL(await result.blob());
    const suffix = reply.translatedFileUrl.split(".").pop(); // a PDF has become text
    link.download = upload.name.replace(/\.[^.]*$/, `.${chosen.target}.${suffix}`);
    link.textContent = `Save ${link.download}`;
    link.hidden = false;
    showWarnings(notes, reply.warnings);
  } catch (failure) {
    fault.textContent = capitalized(failure.message);
    if (failure.message.includes("encoding")) encoding.parentElement.hidden = false;
  }
  state.textContent = "";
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
  const [from, to] = location.hash.slice(1).split("/");
  choose(from, to ?? settings.language.target.code);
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

start().catch((failure) => (error.textContent = capitalized(failure.message)));
