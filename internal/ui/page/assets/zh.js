// The Chinese for each English label.

const chinese = {
  'Runs': '运行', 'Stats': '统计', 'Routing': '路由', 'Tools': '工具', 'Report': '报告',
  'Light or dark': '浅色或深色', 'Loading…': '加载中…', 'Close': '关闭', 'unknown': '未知', 'none': '无',
  'dsr ui has stopped. Start it again, and open the address that it prints.': 'dsr ui 已停止。请重新启动，并打开它输出的地址。',

  'passed': '通过', 'failed': '失败', 'skipped': '跳过', 'cancelled': '已取消', 'running': '运行中', 'pending': '等待中',
  'easy': '简单', 'medium': '中等', 'hard': '困难', 'verified': '已验证',

  'and {0} more': '及另外 {0} 个', 'All folders': '所有目录', 'No runs yet. Start one with': '还没有运行记录。可以这样开始：',
  'Show more ({0} left)': '显示更多（还有 {0} 项）',
  'Task': '任务', 'Tasks': '任务', 'Status': '状态', 'Any status': '全部状态', 'Filter tasks': '筛选任务', 'No task matches.': '没有符合条件的任务。',
  '{0} shards': '{0} 个分片', 'shard {0}/{1}': '分片 {0}/{1}', 'from commit': '起始提交', 'branch': '分支', 'exit code {0}': '退出码 {0}',
  'Verified': '已验证', 'Cost': '费用', 'Time': '用时', '{0} escalated': '{0} 个升级', 'of {0}': '预算 {0}',
  '{0} in ({1} cached), {2} out': '输入 {0}（缓存 {1}），输出 {2}', '{0} across tasks': '各任务合计 {0}', '{0} of input cached': '{0} 的输入命中缓存',

  'Overview': '概览', 'Transcript': '对话记录', 'Diff': '改动',
  'Score': '评分', 'Mode': '模式', 'Needs': '依赖', 'Files': '文件', 'Work kept at': '改动保存在', 'Reused from': '复用自',
  'Attempts': '尝试', 'Output': '输出', 'Answer': '回答', 'asked for {0}': '原请求为 {0}',
  '{0} turn': '{0} 轮', '{0} turns': '{0} 轮', '{0} repair': '修复 {0} 次', '{0} repairs': '修复 {0} 次',
  'Prompt': '提示', 'Model': '模型', 'system prompt': '系统提示', 'reasoning': '思考', 'verify': '检查', 'setup': '准备',
  'refused': '已拒绝', 'warning': '警告', 'notice': '通知', 'compacted': '已压缩', 'mode': '模式',
  'No changes.': '没有改动。', 'Changes are recorded when a round of work ends.': '改动会在每一轮工作结束时记录。', 'Nothing has been said yet.': '还没有对话。',
  'This report was made from results alone, which hold no transcripts or diffs.': '此报告仅由结果文件生成，其中不含对话记录和改动。',

  'in {0} run': '共 {0} 次运行', 'in {0} runs': '共 {0} 次运行', '{0} verified': '{0} 个已验证',
  'Passed first try': '一次通过率', 'Per verified task': '每个已验证任务', 'Per verified': '每个已验证', 'Tier': '档位', 'Escalated': '升级', 'Cached': '缓存命中', 'Mean time': '平均用时',
  'Against the hard tier': '与困难档对比', 'Spent': '实际花费', 'All on hard (estimate)': '全部用困难档（估算）',
  'The estimate prices each task’s last attempt as {0}. It leaves out any extra thinking.':
    '估算方法：每个任务最后一次尝试的 token 数按 {0} 的价格计算；未计入额外的思考。',

  'Save': '保存', 'Discard': '放弃', 'Unsaved changes': '有未保存的修改', 'Saves go to {0}': '设置保存到 {0}',
  'Saved. The next task to start will use it.': '已保存，下一个开始的任务即会使用。', '{0} overrides this with {1}': '被 {0} 覆盖为 {1}',
  'inherit': '继承', 'Default': '默认', 'what tiers inherit': '各档位继承此路由', 'Provider': '提供商', 'Effort': '思考强度', 'not set up': '未配置',
  'score {0}': '评分 {0}', 'in between': '介于两者之间', 'In effect: {0}': '当前生效：{0}',
  'Fallback {0}': '备用路由 {0}', 'Add a fallback': '添加备用路由', 'Remove': '移除',
  'Scoring': '评分', 'which tier a task gets': '决定任务的档位', 'Easy at or below': '不高于此分为简单', 'Hard at or above': '不低于此分为困难',
  'Score again': '重新评分', 'first: follow-ups keep the tier': 'first：追问沿用原档位', 'every: on each message': 'every：每条消息都评分',
  'Try a task': '试算任务', 'refactor the auth module and audit security': '重构认证模块并做安全审计', 'Route': '路由', 'If it fails': '失败后',
  'Type a task to see its route under the saved settings. No model is asked.': '输入任务，查看它在已保存设置下的路由。不会调用任何模型。',

  'MCP servers': 'MCP 服务器', 'Skills': '技能', 'Built in': '内置', 'Policy of {0}': '{0} 的策略',
  'always': '始终提供', 'on-demand': '按需', 'disabled': '已禁用', 'unmanaged': '不托管',
  'idle': '未启动', 'starting': '启动中', 'ready': '就绪', 'needs sign-in': '需要登录', 'required': '必需',
  'MCP server. This policy is for each of its tools that has none.': 'MCP 服务器。此策略适用于其中未单独设置的工具。',
  'None yet. Add one under mcpServers in your config.': '暂无。可在配置文件的 mcpServers 下添加。',
  'None yet. A skill is a folder with a SKILL.md.': '暂无。技能是一个包含 SKILL.md 的目录。',
  'The settings have a rule for {0}, which matches nothing here.': '设置中有一条针对 {0} 的规则，但这里没有与之匹配的项。',
};
