import { render } from "preact";
import { takeTokenFromAddress } from "./app/client";
import { Shell, themeKey } from "./app/shell";
import { setTheme } from "./parts/theme";

takeTokenFromAddress();
addEventListener("hashchange", () => takeTokenFromAddress() && location.reload());
setTheme(localStorage.getItem(themeKey));
render(<Shell />, document.body);
