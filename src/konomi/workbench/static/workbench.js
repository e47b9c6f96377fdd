const upload = document.getElementById("upload");
if (upload) {
  const input = upload.elements.files;
  input.addEventListener("change", () => upload.submit());
  for (const name of ["dragover", "dragleave", "drop"])
    document.addEventListener(name, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dragging", name === "dragover");
      if (name === "drop" && event.dataTransfer.files.length) {
        input.files = event.dataTransfer.files;
        upload.submit();
      }
    });
}

for (const form of document.querySelectorAll("[data-confirm]"))
  form.addEventListener("submit", (event) => confirm(form.dataset.confirm) || event.preventDefault());

const running = document.getElementById("running");
async function watch() {
  const { state, task, share } = await (await fetch(running.dataset.state)).json();
  if (state !== "running") return location.reload();
  const bar = running.querySelector("progress");
  if (task) running.querySelector("[role=status]").textContent = task;
  if (share) bar.value = share;
  else bar.removeAttribute("value");
  setTimeout(watch, 200);
}
if (running) watch();
