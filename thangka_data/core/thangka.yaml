# The default schema. docs/schema.md explains every key.
version: 1
parts:
  - name: head
    role: face
    aliases: [face, 头, 头部, 頭, 頭部, 脸, 面部]
    usual: 1
    kind: multi-headed
    joints:
      - {name: left_eye, sigma: 0.08, flip: right_eye, aliases: [eye_left, l_eye, eye_l, 左眼, 左眼睛]}
      - {name: right_eye, sigma: 0.08, flip: left_eye, aliases: [eye_right, r_eye, eye_r, 右眼, 右眼睛]}
      - {name: nose, sigma: 0.085, aliases: [鼻, 鼻子, 鼻尖]}
    bones: [[left_eye, nose], [right_eye, nose]]
    clockwise: [right_eye, left_eye, nose]
  - name: torso
    role: body
    aliases: [trunk, 躯干, 軀幹, 身体, 身體]
    joints:
      - {name: neck, sigma: 0.11, aliases: [upper_neck, 颈, 颈部, 頸, 頸部, 脖子]}
  - name: arm
    role: limb
    aliases: [臂, 手臂, 胳膊, 上肢]
    usual: 2
    kind: multi-armed
    bone_ratio: 0.77
    joints:
      - {name: shoulder, sigma: 0.17, shared: true, aliases: [肩, 肩膀, 肩部]}
      - {name: elbow, sigma: 0.16, aliases: [肘, 手肘, 肘部]}
      - {name: wrist, sigma: 0.135, aliases: [腕, 手腕, 腕部]}
  - name: leg
    role: limb
    aliases: [腿, 腿部, 下肢]
    usual: 2
    bone_ratio: 1.2
    joints:
      - {name: hip, sigma: 0.20, shared: true, aliases: [髋, 髋部, 髖, 髖部, 臀, 臀部, 胯]}
      - {name: knee, sigma: 0.16, aliases: [膝, 膝盖, 膝蓋, 膝部]}
      - {name: ankle, sigma: 0.165, aliases: [踝, 脚踝, 腳踝, 踝部]}
ignore: [ignore, __ignore__, 忽略]
passed_over: [robe, 袍, 衣袍, 袈裟]
person:
  labels: [person, human, 人, 人物]
  landmarks:
    head_top: [head, top_head, 头顶]
    ear: [耳, 耳朵]
    thorax: []
    pelvis: []
    finger: []
    toe: []
  boxes:
    head:
      - {needs: [head_top, neck], square: 1.0}
      - {needs: [ear, nose], also: [left_eye, right_eye], square: 1.5}
      - {needs: [left_eye, right_eye, nose], square: 3.0}
    torso:
      - {needs: [shoulder, hip], also: [neck]}
