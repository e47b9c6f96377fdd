// The share rules of konomi.market.shares, held equal to them by a test in a browser.
(() => {
  const data = JSON.parse(document.getElementById("market-data").textContent);
  const numbers = ({ single, base64 }) => {
    const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
    return new (single ? Float32Array : Float64Array)(bytes.buffer);
  };
  const [betas, weights] = [numbers(data.betas), numbers(data.weights)];
  const size = betas.length / weights.length;
  const rows = [...document.querySelectorAll("#market [data-product]")];

  function design(chosen) {
    const parts = [
      ...chosen.map((option, attribute) => data.rows[attribute][option]),
      ...data.pairs.map(([first, second, cells]) => cells[chosen[first]][chosen[second]]),
    ];
    return parts[0].map((_, column) => parts.reduce((sum, part) => sum + part[column], 0));
  }

  function utilities(product, offset) {
    return weights.map((_, unit) => {
      let sum = offset;
      for (let column = 0; column < size; column++) sum += product[column] * betas[unit * size + column];
      return sum;
    });
  }

  function shares() {
    const utility = rows.map((row, place) => {
      const chosen = [...row.querySelectorAll("select")].map((list) => list.selectedIndex);
      return chosen.length ? utilities(design(chosen), data.offsets[place]) : utilities(data.none, 0);
    });
    const offered = rows.map((row) => row.querySelector("input").checked);
    const found = rows.map(() => 0);
    data.stores.forEach((store, number) => {
      const stocked = [...rows.keys()].filter((place) => offered[place] && (store[place] ?? 1));
      const odds = new Float64Array(stocked.length);
      weights.forEach((weight, unit) => {
        let top = -Infinity, total = 0;
        for (const place of stocked) top = Math.max(top, utility[place][unit]);
        stocked.forEach((place, at) => {
          const gap = utility[place][unit] - top;
          total += odds[at] = data.first_choice ? Number(gap > -1e-9) : Math.exp(gap);
        });
        stocked.forEach((place, at) => { found[place] += data.store_weights[number] * weight * odds[at] / total; });
      });
    });
    const whole = found.reduce((sum, share) => sum + share, 0);
    return found.map((share) => (whole ? share / whole : 0));
  }

  const start = shares();
  function show() {
    shares().forEach((share, place) => {
      const row = rows[place], points = (100 * (share - start[place])).toFixed(1);
      row.dataset.share = share;
      row.classList.toggle("off", !row.querySelector("input").checked);
      row.querySelector("output").textContent = `${(100 * share).toFixed(1)}%`;
      row.querySelector(".change").textContent = Number(points) ? (points > 0 ? `+${points}` : points) : "";
      row.querySelector(".bar").style.width = `${100 * share}%`;
    });
  }
  const form = document.getElementById("market");
  form.addEventListener("change", show);
  form.addEventListener("reset", () => setTimeout(show));
  show();
})();
