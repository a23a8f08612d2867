// A practice box: an editor whose work is kept, a Check button, and a notebook to take away.
(() => {
  const { element } = Interactive;
  const PATIENCE = 10; // seconds; the checker itself stops most loops sooner
  const canCheck = Boolean(window.makeEditor) && location.protocol !== "file:";

  // The page's one Python. It starts at the first check, and again after it has been stopped.
  const python = {
    worker: null,
    abandon: null,

    stop(reason) {
      this.worker?.terminate();
      this.worker = null;
      this.abandon?.(new Error(reason));
    },

    async start() {
      const address = new URL("practice-worker.js", Interactive.folder);
      const advice = "Check the connection and try again, or download the notebook.";
      this.worker = new Worker(address, { type: "module" });
      this.worker.onerror = () => this.stop(`Python could not be loaded. ${advice}`);
      await this.ask({}, (failure) => `Python could not be loaded (${failure}). ${advice}`);
    },

    async run(job, given) {
      const reason = `Stopped after ${PATIENCE} seconds. Does a loop never end?`;
      const timer = setTimeout(() => this.stop(reason), 1000 * PATIENCE);
      const answer = this.ask({ job, given }, (failure) => `Python stopped: ${failure}`);
      return answer.finally(() => clearTimeout(timer));
    },

    ask(message, explain) {
      return new Promise((resolve, reject) => {
        this.abandon = reject;
        this.worker.onmessage = ({ data }) =>
          "failure" in data ? this.stop(explain(data.failure)) : resolve(data.result);
        this.worker.postMessage(message);
      }).finally(() => (this.abandon = null));
    },
  };

  // A browser may refuse storage, or run out of it. The box then works, and says so.
  function storage(name) {
    const key = `tdlambda-practice-${name}`;
    return {
      load() {
        try {
          return JSON.parse(localStorage.getItem(key)) ?? {};
        } catch {
          return {};
        }
      },
      save(work) {
        try {
          localStorage.setItem(key, JSON.stringify(work));
          return true;
        } catch {
          return false;
        }
      },
    };
  }

  function download(data, code) {
    const cells = data.notebook.cells.map((cell) =>
      cell.source === data.starter.trim() ? { ...cell, source: code } : cell,
    );
    const file = new Blob([JSON.stringify({ ...data.notebook, cells }, null, 1)]);
    const link = { href: URL.createObjectURL(file), download: `${data.name}.ipynb` };
    Object.assign(document.createElement("a"), link).click();
  }

  function withText(html, text) {
    return Object.assign(element(html), { textContent: text });
  }

  function verdict({ passed, mistake, text, printed }) {
    const [heading, ...rest] = text.split("\n\n");
    const details = rest.filter((part) => !mistake || !part.endsWith(mistake)).join("\n\n");
    return [
      withText('<p class="heading"></p>', `${passed ? "✓" : "✗"} ${heading}`),
      mistake && withText('<p class="mistake"></p>', `It behaves like this mistake: ${mistake}`),
      details && withText("<pre></pre>", details),
      printed && withText("<pre></pre>", `Your code printed:\n${printed}`),
    ].filter(Boolean);
  }

  function loadCharts() {
    return new Promise((resolve, reject) => {
      if (window.Plot) return resolve();
      const script = document.createElement("script");
      script.src = new URL("browser/charts.js", Interactive.folder);
      script.onload = resolve;
      script.onerror = () => reject(new Error("The charts could not be loaded."));
      document.head.append(script);
    });
  }

  // The root of the runs' mean squared error, which is what the exact curve gives too.
  function learningCurve({ exact, setting: [, , lam, alpha] }, histories) {
    const mean = (numbers) => numbers.reduce((sum, each) => sum + each) / numbers.length;
    const points = exact.map((mse, i) => {
      const squares = histories.map((history) => history[i] ** 2);
      const yours = mean(squares);
      const variance = mean(squares.map((square) => (square - yours) ** 2));
      const margin = 2 * Math.sqrt(variance / (squares.length - 1));
      const [low, high] = [Math.max(0, yours - margin), yours + margin].map(Math.sqrt);
      return {
        x: i + 1,
        exact: Math.sqrt(mse),
        yours: Math.sqrt(yours),
        low,
        high,
        one: histories[0][i],
      };
    });
    const last = points.at(-1);
    const figure = element(`<div class="curve">
      <p class="keys"><span class="of-yours">yours, ${histories.length} runs</span>
        <span class="of-one">your first run</span><span class="of-truth">exact</span></p>
      <div role="img" aria-label="Your learning curve, over the exact one"></div>
      <p>Your function on the 5-state walk, with λ = ${lam} and α = ${alpha}. After ${last.x} episodes
        the root of its mean MSE is ${last.yours.toFixed(3)}, and the model gives
        ${last.exact.toFixed(3)}. The band is two standard errors.</p></div>`);
    const holder = figure.querySelector("[role=img]");
    Interactive.onWidth(holder, (width) => {
      const chart = Plot.plot({
        width,
        height: 260,
        marginBottom: 38,
        style: "font-size: 12px",
        x: { label: "episodes", labelArrow: false, labelAnchor: "center" },
        y: { label: "RMSE", labelArrow: false, grid: true, zero: true, ticks: 5 },
        marks: [
          Plot.areaY(points, {
            x: "x",
            y1: "low",
            y2: "high",
            fill: "var(--estimate)",
            opacity: 0.2,
          }),
          Plot.line(points, { x: "x", y: "one", stroke: "var(--trace)", strokeWidth: 1 }),
          Plot.line(points, { x: "x", y: "exact", strokeWidth: 2 }),
          Plot.dot(points, { x: "x", y: "yours", r: 2.8, fill: "var(--estimate)" }),
        ],
      });
      chart.setAttribute("aria-hidden", "true");
      holder.replaceChildren(chart);
    });
    return figure;
  }

  function foldHint(widget) {
    const hint = widget.parentElement.querySelector(".nudge");
    const fold = element('<details class="nudge"><summary>Hint</summary></details>');
    hint.querySelector("em").remove();
    fold.append(...hint.children);
    hint.replaceWith(fold);
  }

  function controls() {
    const command = navigator.platform.startsWith("Mac") ? "⌘" : "Ctrl";
    const reason = window.makeEditor ? "A page opened from disk" : "This copy of the site";
    const note = canCheck
      ? `<span class="for-keys">${command}+Enter checks. Esc, then Tab, leaves the editor.</span>`
      : `${reason} cannot run Python. The notebook has the task and its check.`;
    return element(`<div class="live workbench"><div class="editor"></div>
      <div class="controls"><div class="buttons">
        ${canCheck ? '<button type="button" class="main" data-do="check">Check</button>' : ""}
        <button type="button" class="${canCheck ? "" : "main"}" data-do="download">
          ${canCheck ? "Download" : "Download the notebook"}</button>
        ${window.makeEditor ? '<button type="button" data-do="reset">Reset</button>' : ""}</div>
        <p class="note">${note}</p></div>
      <div class="reply" role="status"></div></div>`);
  }

  Interactive.each("practice", (widget, data) => {
    const [bench, kept] = [controls(), storage(data.name)];
    const part = (selector) => bench.querySelector(selector);
    let { code = data.starter, solved = null } = kept.load();
    let [discarded, running] = [null, null];
    foldHint(widget);
    widget.append(bench);

    function reply(state, ...content) {
      part(".reply").dataset.state = state;
      part(".reply").replaceChildren(...content);
    }
    const say = (state, text) => reply(state, withText("<p></p>", text));
    const markSolved = () => widget.parentElement.classList.toggle("solved", solved === code);

    function keep() {
      markSolved();
      if (kept.save({ code, solved })) return;
      part(".note").textContent =
        "This browser is not keeping your work. Download it before you go.";
    }

    async function attempt(tried) {
      if (!python.worker) {
        say("busy", "Starting Python. The first time, this fetches about 12 MB.");
        await python.start();
      }
      say("busy", "Checking…");
      const result = await python.run("attempt", {
        code: tried,
        name: data.name,
        cases: data.cases,
      });
      reply(result.passed ? "right" : "wrong", ...verdict(result));
      solved = result.passed ? tried : solved;
      keep();
      if (!result.passed || !data.study) return;
      const { runs, setting } = data.study;
      const histories = await python.run("learning_curves", {
        code: tried,
        name: data.name,
        runs,
        setting,
      });
      await loadCharts();
      part(".reply").append(learningCurve(data.study, histories));
    }

    async function check() {
      if (!canCheck || running) return;
      if (python.abandon) python.stop("Stopped, to check another box.");
      await python.idle;
      part(".main").textContent = "Stop";
      running = python.idle = attempt(code).catch((error) => say("stopped", error.message));
      await running;
      running = null;
      part(".main").textContent = "Check";
    }

    function changed() {
      code = editor.read();
      discarded = null;
      part("[data-do=reset]").textContent = "Reset";
      keep();
    }

    // A phone has no key for undoing, so the button takes back its own reset.
    function reset() {
      const [before, undoing] = [code, discarded !== null];
      editor.write(discarded ?? data.starter);
      reply("");
      if (undoing || before === code) return;
      discarded = before;
      part("[data-do=reset]").textContent = "Undo reset";
    }

    const editor = window.makeEditor?.({
      parent: part(".editor"),
      code,
      label: `Your code for ${data.name}`,
      onChange: changed,
      onRun: check,
    });
    if (editor) widget.querySelector(".highlight-python").remove();
    const actions = {
      check: () => (running ? python.stop("Stopped.") : check()),
      download: () => download(data, code),
      reset,
    };
    bench.addEventListener("click", (event) => actions[event.target.dataset.do]?.());
    markSolved();
  });
})();
